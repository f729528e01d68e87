/* The level of UCX's protocol interface that these headers provide. */
#ifndef UCP_VERSION_H_
#define UCP_VERSION_H_

#define UCP_VERSION_MAJOR_SHIFT 24
#define UCP_VERSION_MINOR_SHIFT 16

/* Usable in #if. */
#define UCP_VERSION(major, minor)                                                                  \
    (((major) << UCP_VERSION_MAJOR_SHIFT) | ((minor) << UCP_VERSION_MINOR_SHIFT))

/* Clients' builds search for these two lines as text. */
#define UCP_API_MAJOR 1
#define UCP_API_MINOR 22

#define UCP_API_VERSION UCP_VERSION(UCP_API_MAJOR, UCP_API_MINOR)

#endif
