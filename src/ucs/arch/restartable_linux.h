/* A copy as one of Linux's restartable sequences. See sys/linux/revocable.c. */
#ifndef UCS_ARCH_RESTARTABLE_LINUX_H
#define UCS_ARCH_RESTARTABLE_LINUX_H

#include <ucs/sys/revocable.h>

#if defined(__x86_64__) && __has_include(<sys/rseq.h>)
#include <sys/rseq.h>

/* The calling thread's registration with the kernel, or NULL if the C library has made none. */
static inline struct rseq *ucs_restartable_area(void)
{
    char *thread;

    __asm__("mov %%fs:0, %0" : "=r"(thread));
    struct rseq *rseq = (struct rseq *)(thread + __rseq_offset);
    return __rseq_size != 0 && (int32_t)rseq->cpu_id >= 0 ? rseq : NULL;
}

/*
 * The sequence is from label 2 up to 3, and its descriptor is at 5. A thread that loses its
 * processor there goes on from 1, so it checks the permit again. The registers say how far it was.
 */
#define UCS_RESTARTABLE_MOVE(instruction, size)                                                    \
    __asm__ volatile("   lea 3f(%%rip), %%rax\n"                                                   \
                     "   mov %%rax, %[end_pc]\n"                                                   \
                     "   mov %%rsp, %[stack]\n"                                                    \
                     "   jmp 1f\n"                                                                 \
                     "   .long %c[signature]\n"                                                    \
                     "1: lea 5f(%%rip), %%rax\n"                                                   \
                     "   mov %%rax, %[descriptor]\n"                                               \
                     "2: cmp %[ticket], %[permit]\n"                                               \
                     "   jne 4f\n"                                                                 \
                     "   rep " instruction "\n"                                                    \
                     "3: mov %[ticket], %[finished]\n"                                             \
                     "4: movq $0, %[descriptor]\n"                                                 \
                     "   movq $0, %[stack]\n"                                                      \
                     "   .pushsection __rseq_cs, \"aw\"\n"                                         \
                     "   .balign 32\n"                                                             \
                     "5: .quad 0, 2b, 3b - 2b, 1b\n"                                               \
                     "   .popsection"                                                              \
                     : "+D"(to), "+S"(from),                                                       \
                       "=c"(length), [end_pc] "=m"(copy->end_pc), [stack] "=m"(copy->stack),       \
                       [finished] "+m"(copy->finished), [descriptor] "=m"(rseq->rseq_cs)           \
                     : "2"(length / (size)), [ticket] "r"(ticket), [permit] "m"(copy->permit),     \
                       [signature] "i"(RSEQ_SIG)                                                   \
                     : "rax", "cc", "memory")

/* It moves whole words where it can, so that no word is left half written. */
static inline void ucs_restartable_copy(ucs_revocable_t *copy, uint64_t ticket, void *to,
                                        const void *from, size_t length)
{
    struct rseq *rseq = ucs_restartable_area();

    if (length % 8 == 0) {
        UCS_RESTARTABLE_MOVE("movsq", 8);
    } else if (length % 4 == 0) {
        UCS_RESTARTABLE_MOVE("movsl", 4);
    } else if (length == 2) {
        UCS_RESTARTABLE_MOVE("movsw", 2);
    } else {
        UCS_RESTARTABLE_MOVE("movsb", 1);
    }
}
#else
static inline void *ucs_restartable_area(void)
{
    return NULL;
}

static inline void ucs_restartable_copy(UCS_V_UNUSED ucs_revocable_t *copy,
                                        UCS_V_UNUSED uint64_t ticket, UCS_V_UNUSED void *to,
                                        UCS_V_UNUSED const void *from, UCS_V_UNUSED size_t length)
{
}
#endif

#endif
