# Cluster API's version: v1beta1 or v1beta2.
api: v1beta2
# The size of the API server's audit policy, which stands for all that makes a real control plane large.
auditRules: 10
