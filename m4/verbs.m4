dnl The verbs module, built when rdma-core is installed.
