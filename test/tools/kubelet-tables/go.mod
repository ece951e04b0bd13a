module github.com/nodeagent/nodeagent/test/tools/kubelet-tables

go 1.26.0
