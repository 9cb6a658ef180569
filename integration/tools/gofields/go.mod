module kube-tools/gofields

go 1.26
