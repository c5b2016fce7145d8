/* Threads, children, signals and jumps. The argument picks how the program ends. */
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct job { int base; int results[2]; };
static jmp_buf escape;

int in_thread(struct job *job, int i) { return job->base + i; }
int in_child(int n) { return n; }
int after_exec(int n) { return n; }
void on_signal(int number) { (void)number; }
void jump(int n) { n ? jump(n - 1) : longjmp(escape, 1); }
int survive(int n) { return setjmp(escape) ? n : (jump(2), 0); }
int fail_with(int code) { return errno = code; }

static void *work(void *job) {
    for (int i = 0; i < 200; i++) {
        in_thread(job, i);
        free(malloc(i));
    }
    pthread_exit(NULL);
}

int main(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "exec"))
        return after_exec(0);
    struct job job = {1000, {1, 2}};
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, &job);
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            in_child(i);
            execl(argv[0], argv[0], "exec", NULL);
        }
    }
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    while (wait(NULL) > 0) {
    }
    for (int descriptor = 3; descriptor < 100; descriptor++)
        close(descriptor);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    fail_with(EDOM);
    printf("%d %d\n", errno == EDOM, survive(7));
    fflush(stdout);
    if (argc > 1)
        raise(atoi(argv[1]));
    return 0;
}
