/* A type that UCT's parameters mention. Weft keeps no statistics tree, and ignores it. */
#ifndef UCS_STATS_FWD_H
#define UCS_STATS_FWD_H

typedef struct ucs_stats_node ucs_stats_node_t;

#endif
