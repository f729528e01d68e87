/* The settings that all RDMA transports share. */
#include <uct/rdma/engine.h>

static const char *fence_names[] = {[UCT_RDMA_FENCE_NONE] = "none",
                                    [UCT_RDMA_FENCE_WEAK] = "weak",
                                    [UCT_RDMA_FENCE_AUTO] = "auto",
                                    NULL};

static const char *atomic_names[] = {[UCT_RDMA_ATOMIC_MODE_CPU] = "cpu",
                                     [UCT_RDMA_ATOMIC_MODE_DEVICE] = "device",
                                     [UCT_RDMA_ATOMIC_MODE_GUESS] = "guess",
                                     NULL};

ucs_config_field_t uct_rdma_config_table[] = {
    {"RC_SEG_SIZE", "8256", "The longest message in one buffer. Peers must agree on it.",
     offsetof(uct_rdma_config_t, seg_size), UCS_CONFIG_TYPE_MEMUNITS},
    {"RC_TX_INLINE", "188", "Sends of up to this size go inside the work request, where they can.",
     offsetof(uct_rdma_config_t, max_inline), UCS_CONFIG_TYPE_MEMUNITS},
    {"RC_MAX_TRANSFER", "inf",
     "The longest read or write to post, if less than the adapter's limit.",
     offsetof(uct_rdma_config_t, max_transfer), UCS_CONFIG_TYPE_MEMUNITS},
    {"RC_CREDITS", "auto",
     "How many messages a peer may send before it must wait for this process. auto is 128 with\n"
     "a shared receive queue, and otherwise 32, each of which costs a buffer.",
     offsetof(uct_rdma_config_t, credits), UCS_CONFIG_TYPE_ULUNITS},
    {"RC_TX_QUEUE_LEN", "64", "Work requests in flight on one queue pair.",
     offsetof(uct_rdma_config_t, tx_queue_len), UCS_CONFIG_TYPE_UINT},
    {"RC_TX_BUFFERS", "256", "Work requests in flight from a worker on one device.",
     offsetof(uct_rdma_config_t, tx_buffers), UCS_CONFIG_TYPE_UINT},
    {"RC_SRQ", "y", "Use a shared receive queue, if the device has them.",
     offsetof(uct_rdma_config_t, srq), UCS_CONFIG_TYPE_BOOL},
    {"IB_RX_QUEUE_LEN", "512", "Buffers in the shared receive queue, and in that for datagrams.",
     offsetof(uct_rdma_config_t, rx_queue_len), UCS_CONFIG_TYPE_UINT},
    {"RC_CQ_LEN", "32767",
     "Entries in a completion queue. A peer takes 7, and without a shared receive queue\n"
     "RC_CREDITS + 11. A worker with more peers than fit opens another queue.",
     offsetof(uct_rdma_config_t, cq_len), UCS_CONFIG_TYPE_UINT},
    {"RC_FENCE", "auto",
     "weak makes each put and atomic wait in the adapter for earlier gets. none and auto leave\n"
     "ordering to fence and flush calls, which wait for completions.",
     offsetof(uct_rdma_config_t, fence), UCS_CONFIG_TYPE_ENUM(fence_names)},
    {"ATOMIC_MODE", "guess",
     "With device, no atomic over an RDMA adapter with datagrams waits for its target's progress.\n"
     "guess leaves to that progress those that the adapter cannot do, and cpu leaves it all of "
     "them.\n"
     "Each keeps them atomic against the target's processor.",
     offsetof(uct_rdma_config_t, atomic_mode), UCS_CONFIG_TYPE_ENUM(atomic_names)},
    {"RC_LINGER", "inf",
     "How long closing or exiting may wait for a peer that is stopped, and has not taken what\n"
     "was sent. Those messages are then lost. A dead peer ends the wait in any case.",
     offsetof(uct_rdma_config_t, linger), UCS_CONFIG_TYPE_TIME},
    {0}};
