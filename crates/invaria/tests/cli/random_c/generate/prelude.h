#ifdef HEADERS
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#else
typedef unsigned long size_t;
void *malloc(size_t), *calloc(size_t, size_t), *realloc(void *, size_t), free(void *);
void *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t), *memset(void *, int, size_t);
size_t strlen(const char *);
int abs(int);
double fabs(double), floor(double), sqrt(double);
#endif
int __VERIFIER_nondet_int(void);
void poke(void *), keep(void *), touch_kept(void), keep_routine(void (*)(void)), call_kept(void), *kept(void);
enum colour { RED, GREEN = 5, BLUE };
struct pair { int a; unsigned char b; int v[4]; int *to; signed low : 3; unsigned high : 9; };
union both { int whole; unsigned char bytes[4]; };
static const short table[20] = { 3, -1, 4, 1, -5, 9, 2, 6, [10] = 5, 3, 5, 8, 9, 7, 9, 3, 2, 3 };
