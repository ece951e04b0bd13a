apiVersion: v2
name: cluster
description: A cluster whose nodes are configured by the chart's own files, units and commands
version: 1.0.0
