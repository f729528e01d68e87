/* The bytes that the engine exchanges with its peers, on every back end. All are little-endian. */
#ifndef UCT_RDMA_WIRE_H
#define UCT_RDMA_WIRE_H

#include <uct/rdma/backend.h>

#define UCT_RDMA_MAGIC 0x05435257u /* "WRC", and the version. */

/*
 * A sender may have as many data messages unreturned as the receiver's window. Credits return in
 * the header of data, or alone in amounts of half a window. Control messages cost no credit, or
 * two full windows could wait for each other. Instead the receiver keeps spare buffers for all that
 * can be in flight: one OPEN, two CREDITs (a third would exceed the window) and one BYE.
 */
typedef enum uct_rdma_kind {
    UCT_RDMA_CREDIT,
    UCT_RDMA_OPEN, /* The dialler's first message, before which the other end may not send. */
    UCT_RDMA_BYE,  /* May return the credits that are left, which shows what was read. */
    UCT_RDMA_DATA
} uct_rdma_kind_t;

enum {
    UCT_RDMA_SPARE_RECEIVES = 4,
    UCT_RDMA_WINDOW_MAX = 4096
};

typedef struct uct_rdma_header {
    uint8_t kind;
    uint8_t id;
    uint16_t credits;
    uint32_t zero;
} uct_rdma_header_t;

typedef enum uct_rdma_verdict {
    UCT_RDMA_AGREED,
    UCT_RDMA_REFUSED,
    UCT_RDMA_CROSSED /* There is a connection, or an attempt that goes first. Try again later. */
} uct_rdma_verdict_t;

enum {
    UCT_RDMA_SCRATCH_SIZE = 4096 /* The longest packet of any fabric. */
};

/* Registered bytes with no meaning, which peers reach to prove a path or confirm their writes. */
typedef struct uct_rdma_scratch {
    uint64_t address;
    uint32_t key;
    uint32_t zero;
} uct_rdma_scratch_t;

/* The private data of a link, and the start of a point-to-point end's address. */
typedef struct uct_rdma_hello {
    uint32_t magic;
    uint8_t verdict;
    uint8_t lane_count;
    uint16_t window;
    uint32_t seg_size;
    uint32_t nic;               /* The index of the first lane's, in the sender's keys. */
    uint64_t port_id;           /* The sender's. */
    uint64_t token;             /* The receiver's, or zero by socket address. */
    uct_rdma_scratch_t scratch; /* The first lane's. */
} uct_rdma_hello_t;

typedef struct uct_rdma_conn_address {
    uct_rdma_hello_t hello;
    struct {
        uint8_t qp[UCT_RDMA_QP_ADDRESS_SIZE];
        uct_rdma_scratch_t scratch;
    } lanes[UCT_RDMA_NICS_MAX]; /* Only `lane_count` travel. */
} uct_rdma_conn_address_t;

/* A place, for back ends that dial. */
typedef struct uct_rdma_ip {
    uint16_t version; /* 4 or 6. */
    uint16_t port;    /* In network order, like the address. */
    uint8_t address[16];
} uct_rdma_ip_t;

enum {
    UCT_RDMA_DATAGRAM_SIZE = 16
};

typedef struct uct_rdma_nic_address {
    uint16_t index; /* In the domain, and so in its keys. */
    uint8_t tier;   /* Zero for those that suit the port best, and equal for equals. */
    uint8_t paths;
    uint32_t megabytes; /* A second. */
    uint8_t place[UCT_RDMA_PLACE_SIZE];
    uint8_t datagram[UCT_RDMA_DATAGRAM_SIZE]; /* The datagram engine's, or zeros. */
} uct_rdma_nic_address_t;

typedef struct uct_rdma_port_address {
    uint32_t magic;
    uint16_t count;
    uint16_t max_rails;
    uint64_t id;
    uint64_t token;
    uct_rdma_nic_address_t nics[UCT_RDMA_NICS_MAX]; /* Best first. Only `count` travel. */
} uct_rdma_port_address_t;

typedef struct uct_rdma_key {
    uint64_t address;
    uint64_t length;
    uint64_t id; /* Random, if a datagram engine serves it. */
    uint16_t access;
    uint8_t count;
    uint8_t nics;                     /* Those whose part is valid, as bits. */
    uint32_t keys[UCT_RDMA_NICS_MAX]; /* Only `count` travel. */
} uct_rdma_key_t;

UCS_STATIC_ASSERT(sizeof(uct_rdma_header_t) == 8);
UCS_STATIC_ASSERT(sizeof(uct_rdma_hello_t) == UCT_RDMA_HELLO_MAX);
UCS_STATIC_ASSERT(sizeof(uct_rdma_conn_address_t) == 496);
UCS_STATIC_ASSERT(sizeof(uct_rdma_ip_t) == 20);
UCS_STATIC_ASSERT(sizeof(uct_rdma_port_address_t) == 856);
UCS_STATIC_ASSERT(offsetof(uct_rdma_key_t, keys) == 28);

#endif
