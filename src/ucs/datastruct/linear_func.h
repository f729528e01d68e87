/* A cost that grows in step with a size: c + m * x. */
#ifndef UCS_LINEAR_FUNC_H
#define UCS_LINEAR_FUNC_H

typedef struct {
    double c;
    double m;
} ucs_linear_func_t;

#define UCS_LINEAR_FUNC_ZERO ucs_linear_func_make(0, 0)

/* The function with constant `c` and slope `m`. */
static inline ucs_linear_func_t ucs_linear_func_make(double c, double m)
{
    ucs_linear_func_t func = {c, m};

    return func;
}

/* Its value at `x`. */
static inline double ucs_linear_func_apply(ucs_linear_func_t func, double x)
{
    return func.c + func.m * x;
}

#endif
