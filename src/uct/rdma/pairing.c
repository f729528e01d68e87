/* A port's address, which ranks its adapters, and the pairs of adapters that join two ports. */
#include <uct/rdma/port.h>

#include <ucs/sys/host.h>

#include <string.h>

size_t uct_rdma_address_length(unsigned nic_count)
{
    return offsetof(uct_rdma_port_address_t, nics) + nic_count * sizeof(uct_rdma_nic_address_t);
}

bool uct_rdma_address_read(uct_rdma_port_address_t *to, const void *from, size_t length)
{
    if (length < uct_rdma_address_length(1)) {
        return false;
    }
    memcpy(to, from, ucs_min(length, sizeof(*to)));
    return to->magic == UCT_RDMA_MAGIC && to->id != 0 && to->max_rails > 0 && to->count > 0 &&
           to->count <= UCT_RDMA_NICS_MAX && length >= uct_rdma_address_length(to->count);
}

/*
 * The nearer adapter wins, unless the other is much faster: twice as fast, against one on the
 * caller's own node. Distances are 10 there, about 12 within a socket, and 20 or more beyond it.
 */
static double merit(const uct_rdma_port_t *port, unsigned index)
{
    const uct_rdma_nic_t *nic = port->md->nics[index];
    unsigned distance = ucs_numa_distance(port->numa_node, nic->numa_node);
    double beyond = distance - 10.0;

    return nic->bandwidth * (distance == 0 ? 1 : 1 + 0.9 / (1 + beyond * beyond / 8));
}

/* Equals are ordered by bytes of the port's random id, which spreads ranks over them. */
static bool ranks_before(const uct_rdma_port_t *port, const double *merits, unsigned a, unsigned b)
{
    uint64_t id = port->base.id;

    return merits[a] != merits[b] ? merits[a] > merits[b]
                                  : (uint8_t)(id >> 8 * a) > (uint8_t)(id >> 8 * b);
}

void uct_rdma_address_fill(uct_rdma_port_t *port, unsigned max_rails)
{
    uct_rdma_port_address_t *address = &port->address;
    uct_rdma_nic_address_t *nics = address->nics;
    double merits[UCT_RDMA_NICS_MAX] = {0};

    address->magic = UCT_RDMA_MAGIC;
    address->id = port->base.id;
    address->token = port->base.token;
    address->count = port->md->count;
    max_rails = port->backend->qp_join == NULL ? 1 : ucs_max(max_rails, 1u);
    address->max_rails = ucs_min(max_rails, (unsigned)UCT_RDMA_NICS_MAX);
    for (unsigned index = 0; index < address->count; index++) {
        const uct_rdma_nic_t *nic = port->md->nics[index];
        unsigned at = index;

        merits[index] = merit(port, index);
        for (; at > 0 && ranks_before(port, merits, index, nics[at - 1].index); at--) {
            nics[at] = nics[at - 1];
        }
        nics[at] = (uct_rdma_nic_address_t){
            .index = index, .paths = nic->paths, .megabytes = (uint32_t)(nic->bandwidth / 1e6)};
        memcpy(nics[at].place, nic->place, UCT_RDMA_PLACE_SIZE);
    }
    for (unsigned at = 1; at < address->count; at++) {
        nics[at].tier = nics[at - 1].tier + (merits[nics[at].index] < merits[nics[at - 1].index]);
    }
    port->base.address_length = uct_rdma_address_length(address->count);
}

/*
 * Of two equal partners for an adapter, the one at the same place in its host is better: the two
 * are likely to share a switch, and on some fabrics no other is cabled to it.
 */
static bool is_better_partner(const uct_rdma_nic_address_t *nic, const uct_rdma_nic_address_t *one,
                              const uct_rdma_nic_address_t *best_so_far)
{
    return best_so_far == NULL || (one->tier == best_so_far->tier && one->index == nic->index);
}

/* Adds a lane for each further link of the pairs' bonds, and returns the new count. */
static unsigned add_bonded(uct_rdma_pair_t *pairs, unsigned distinct, unsigned max)
{
    unsigned count = distinct;

    for (unsigned path = 1; path < max; path++) {
        for (unsigned i = 0; i < distinct && count < max; i++) {
            if (pairs[i].mine->paths > path || pairs[i].theirs->paths > path) {
                pairs[count++] = pairs[i];
            }
        }
    }
    return count;
}

/*
 * The port with the lower id goes through its adapters in order, and each takes the best partner
 * that is left. Only paths that are as good as the best are used.
 */
unsigned uct_rdma_pair_all(const uct_rdma_port_t *port, const uct_rdma_port_address_t *peer,
                           uct_rdma_pair_t *pairs)
{
    bool leads = port->address.id <= peer->id;
    const uct_rdma_port_address_t *first = leads ? &port->address : peer;
    const uct_rdma_port_address_t *second = leads ? peer : &port->address;
    unsigned scores[UCT_RDMA_NICS_MAX][UCT_RDMA_NICS_MAX];
    unsigned best = 1, taken = 0, count = 0;

    for (unsigned i = 0; i < first->count; i++) {
        for (unsigned j = 0; j < second->count; j++) {
            scores[i][j] = port->backend->affinity(first->nics[i].place, second->nics[j].place);
            best = ucs_max(best, scores[i][j]);
        }
    }
    for (unsigned i = 0; i < first->count; i++) {
        const uct_rdma_nic_address_t *nic = &first->nics[i], *partner = NULL;

        for (unsigned j = 0; j < second->count; j++) {
            if (scores[i][j] == best && !UCS_BIT_GET(taken, j) &&
                is_better_partner(nic, &second->nics[j], partner)) {
                partner = &second->nics[j];
            }
        }
        if (partner != NULL) {
            taken |= UCS_BIT(partner - second->nics);
            pairs[count++] =
                leads ? (uct_rdma_pair_t){nic, partner} : (uct_rdma_pair_t){partner, nic};
        }
    }
    return count;
}

unsigned uct_rdma_pair_nics(const uct_rdma_port_t *port, const uct_rdma_port_address_t *peer,
                            unsigned skipped, uct_rdma_pair_t *pairs)
{
    unsigned max = ucs_min(port->address.max_rails, peer->max_rails);
    unsigned count = uct_rdma_pair_all(port, peer, pairs);

    if (skipped >= count) {
        return 0;
    }
    count = ucs_min(count - skipped, max);
    memmove(pairs, pairs + skipped, count * sizeof(*pairs));
    return add_bonded(pairs, count, max);
}
