// A web server that serves a greeting from a ConfigMap.
package main

import (
	"cmp"

	appsv1 "example.com/pulumi-kube/sdk/go/kube/apps/v1"
	corev1 "example.com/pulumi-kube/sdk/go/kube/core/v1"
	metav1 "example.com/pulumi-kube/sdk/go/kube/meta/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func main() {
	pulumi.Run(program)
}

func program(ctx *pulumi.Context) error {
	image := cmp.Or(config.Get(ctx, "image"), "nginx:1.29-alpine")
	greeting := cmp.Or(config.Get(ctx, "greeting"), "Hello from Pulumi")
	labels := pulumi.StringMap{"app": pulumi.String("hello")}

	hello, err := corev1.NewNamespace(ctx, "hello", nil)
	if err != nil {
		return err
	}
	namespace := hello.Metadata.Name()

	// The name is generated, so a new greeting makes a new ConfigMap, and that rolls the Deployment.
	page, err := corev1.NewConfigMap(ctx, "page", &corev1.ConfigMapArgs{
		Metadata: metav1.ObjectMetaArgs{Namespace: namespace},
		Data:     pulumi.StringMap{"index.html": pulumi.String(greeting)},
	})
	if err != nil {
		return err
	}

	server, err := appsv1.NewDeployment(ctx, "server", &appsv1.DeploymentArgs{
		Metadata: metav1.ObjectMetaArgs{Name: pulumi.String("server"), Namespace: namespace},
		Spec: appsv1.DeploymentSpecArgs{
			Replicas: pulumi.Int(2),
			Selector: metav1.LabelSelectorArgs{MatchLabels: labels},
			Template: corev1.PodTemplateSpecArgs{
				Metadata: metav1.ObjectMetaArgs{Labels: labels},
				Spec:     serving(image, page),
			},
		},
	})
	if err != nil {
		return err
	}

	web, err := corev1.NewService(ctx, "web", &corev1.ServiceArgs{
		Metadata: metav1.ObjectMetaArgs{Name: pulumi.String("web"), Namespace: namespace},
		Spec: corev1.ServiceSpecArgs{
			Selector: server.Spec.Selector().MatchLabels(),
			Ports: corev1.ServicePortArray{
				corev1.ServicePortArgs{Port: pulumi.Int(80), TargetPort: pulumi.String("http")},
			},
		},
	})
	if err != nil {
		return err
	}

	ctx.Export("namespace", namespace)
	ctx.Export("clusterIP", web.Spec.ClusterIP())
	return nil
}

func serving(image string, page *corev1.ConfigMap) corev1.PodSpecArgs {
	return corev1.PodSpecArgs{
		Containers: corev1.ContainerArray{corev1.ContainerArgs{
			Name:  pulumi.String("nginx"),
			Image: pulumi.String(image),
			Ports: corev1.ContainerPortArray{
				corev1.ContainerPortArgs{Name: pulumi.String("http"), ContainerPort: pulumi.Int(80)},
			},
			Resources: corev1.ResourceRequirementsArgs{
				Requests: pulumi.StringMap{"cpu": pulumi.String("100m"), "memory": pulumi.String("32Mi")},
			},
			VolumeMounts: corev1.VolumeMountArray{
				corev1.VolumeMountArgs{Name: pulumi.String("page"), MountPath: pulumi.String("/usr/share/nginx/html")},
			},
		}},
		Volumes: corev1.VolumeArray{corev1.VolumeArgs{
			Name:      pulumi.String("page"),
			ConfigMap: corev1.ConfigMapVolumeSourceArgs{Name: page.Metadata.Name()},
		}},
	}
}
