/* A set of processors, by number. Numbers that do not fit are never members. */
#ifndef UCS_CPU_SET_H
#define UCS_CPU_SET_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define UCS_CPU_SETSIZE 1024
#define UCS_NCPUBITS    64

typedef uint64_t ucs_cpu_mask_t;

typedef struct {
    ucs_cpu_mask_t ucs_bits[UCS_CPU_SETSIZE / UCS_NCPUBITS];
} ucs_cpu_set_t;

/* The word that holds a processor's bit, and that bit; no bit if the number does not fit. */
#define UCS_CPUELT(cpu)  ((size_t)(cpu) % UCS_CPU_SETSIZE / UCS_NCPUBITS)
#define UCS_CPUMASK(cpu) ((uint64_t)((size_t)(cpu) < UCS_CPU_SETSIZE) << (size_t)(cpu) % 64)

#define UCS_CPU_ZERO(set)     ((void)memset(set, 0, sizeof(ucs_cpu_set_t)))
#define UCS_CPU_SET(cpu, set) ((void)((set)->ucs_bits[UCS_CPUELT(cpu)] |= UCS_CPUMASK(cpu)))
#define UCS_CPU_CLR(cpu, set) ((void)((set)->ucs_bits[UCS_CPUELT(cpu)] &= ~UCS_CPUMASK(cpu)))

/* Whether a CPU is in the set. One that is out of range is not. */
static inline int ucs_cpu_is_set(int cpu, const ucs_cpu_set_t *set)
{
    return (set->ucs_bits[UCS_CPUELT(cpu)] & UCS_CPUMASK(cpu)) != 0;
}

#endif
