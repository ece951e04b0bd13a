apiVersion: nodeagent/v1
kind: NodeConfig
profile: upstream
