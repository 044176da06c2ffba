/* Walks a matrix by rows or by columns, and then does what its other arguments say. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIDE = 1024 };
static volatile int matrix[SIDE][SIDE];

__attribute__((noinline)) static void *by_rows(void *unused) {
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            matrix[row][column]++; /* by rows */
    return unused;
}

__attribute__((noinline)) static void by_columns(void) {
    for (int column = 0; column < SIDE; column++)
        for (int row = 0; row < SIDE; row++)
            matrix[row][column]++; /* by columns */
}

int main(int argc, char **argv) {
    for (char **word = argv + 1; *word != NULL; word++) {
        pthread_t thread;
        if (strcmp(*word, "rows") == 0)
            by_rows(NULL);
        else if (strcmp(*word, "columns") == 0)
            by_columns();
        else if (strcmp(*word, "thread") == 0 && pthread_create(&thread, NULL, by_rows, NULL) == 0)
            pthread_join(thread, NULL);
        else if (strcmp(*word, "fork") == 0 && fork() != 0)
            return wait(NULL) < 0;
        else if (strcmp(*word, "exec") == 0)
            execv(argv[0], word);
        else if (strcmp(*word, "echo") == 0)
            putchar(getchar() & 0x7f);
        else if (strcmp(*word, "crash") == 0)
            raise(SIGSEGV);
        else if (strcmp(*word, "kill") == 0)
            return fork() == 0 ? kill(getppid(), SIGKILL) : pause();
        else if (strcmp(*word, "fail") == 0)
            return 7;
#ifdef __x86_64__
        else if (strcmp(*word, "avx512") == 0)
            __asm__ volatile("vpaddd %zmm0, %zmm1, %zmm2");
#endif
    }
    return 0;
}
