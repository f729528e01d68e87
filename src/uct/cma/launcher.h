/* Consent to cross-process copy, for the processes of this job and no others. */
#ifndef UCT_CMA_LAUNCHER_H
#define UCT_CMA_LAUNCHER_H

/* Where Yama asks for it, names the job's launcher as this process's tracer. */
void uct_cma_admit_job(void);

#endif
