/* Preloaded, it has every datagram dropped on arrival, while rdma_cm's own get through. */
#include <infiniband/verbs.h>

#include <dlfcn.h>

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    __typeof__(ibv_modify_qp) *modify = dlsym(dlopen("libibverbs.so.1", RTLD_NOW), __func__);
    struct ibv_qp_attr wrong = *attr;

    wrong.qkey ^= 1;
    return modify(qp, &wrong, attr_mask);
}
