/* Reads from its own file, ten times, as many bytes as its argument says. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static char buffer[1 << 16];

int main(int argc, char **argv) {
    long bytes = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    int file = open(argv[0], O_RDONLY);
    for (int i = 0; i < 10; i++)
        if (pread(file, buffer, (size_t)bytes, 0) != bytes)
            return 1;
    return 0;
}
