# Names and shapes that a Kubernetes API allows and that an SDK generator trips over.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.odd-things.example.com
spec:
  group: odd-things.example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: A gadget, with */ and """ and a \ in its description.
          required: [spec]
          properties:
            id: {type: string}
            spec:
              type: object
              required: [size, mode]
              properties:
                size: {type: integer, description: How large it is.}
                mode: {type: string, description: How it runs., enum: [fast, slow], default: slow}
                modeFast: {type: object, properties: {burst: {type: integer}}}
                action: {type: string, enum: [replace, Replace, input, "", "!=", "1.2", None, equals, 'a"b', "-"]}
                usages: {type: array, items: {type: string, enum: [server auth, s/mime]}}
                code: {type: integer, enum: [301, 302]}
                port: {x-kubernetes-int-or-string: true}
                class: {type: string}
                max-age: {type: string}
                patch: {type: object, properties: {op: {type: string}}}
                output: {type: object, properties: {file: {type: string}}}
                args: {type: object, properties: {first: {type: string}}}
                dnsName: {type: object, properties: {host: {type: string}}}
                dns: {type: object, properties: {name: {type: object, properties: {zone: {type: string}}}}}
                alike: {type: object, properties: {userName: {type: string}, user_name: {type: string}}}
                dotted: {type: object, properties: {tls.crt: {type: string}, 2fa: {type: boolean}}}
                reserved: {type: object, properties: {pulumi: {type: string}}}
                open: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: string}}}
                routes:
                  type: object
                  additionalProperties: {type: array, items: {type: object, properties: {to: {type: string}}}}
                template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
            status: {type: object, properties: {ready: {type: boolean}}}
    - name: v1beta1
      served: true
      storage: false
      deprecated: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v1alpha1
      served: false
      storage: false
      schema:
        openAPIV3Schema: {type: object}
