module github.com/nodeagent/nodeagent/test/tools/kubelet-fields

go 1.26.0
