// Wait for the Secret that an operator makes, and use it.
package main

import (
	"encoding/base64"

	"example.com/pulumi-kube/sdk/go/kube"
	corev1 "example.com/pulumi-kube/sdk/go/kube/core/v1"
	metav1 "example.com/pulumi-kube/sdk/go/kube/meta/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func main() {
	pulumi.Run(program)
}

func program(ctx *pulumi.Context) error {
	login, err := kube.NewExistingObject(ctx, "login", &kube.ExistingObjectArgs{
		ApiVersion: pulumi.String("v1"),
		Kind:       pulumi.String("Secret"),
		Metadata: metav1.ObjectMetaArgs{
			Name:        pulumi.String("db-login"),
			Annotations: pulumi.StringMap{"pulumi.com/waitFor": pulumi.String("jsonpath={.data.password}")},
		},
	})
	if err != nil {
		return err
	}
	url := login.Object.ApplyT(func(secret any) (string, error) {
		data := secret.(map[string]any)["data"].(map[string]any)
		password, err := base64.StdEncoding.DecodeString(data["password"].(string))
		return "postgres://shop:" + string(password) + "@db", err
	}).(pulumi.StringOutput)

	_, err = corev1.NewSecret(ctx, "app", &corev1.SecretArgs{
		Metadata:   metav1.ObjectMetaArgs{Name: pulumi.String("app")},
		StringData: pulumi.StringMap{"url": url},
	})
	if err != nil {
		return err
	}

	found, err := kube.ListObjects(ctx, &kube.ListObjectsArgs{
		ApiVersion:    "v1",
		Kind:          "Secret",
		Namespace:     pulumi.StringRef(config.Require(ctx, "kube:namespace")),
		LabelSelector: pulumi.StringRef("owner=operator"),
	})
	if err != nil {
		return err
	}
	ctx.Export("listed", pulumi.ToArray(found.Items))
	return nil
}
