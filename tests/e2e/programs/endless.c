/* Counts until it is stopped. */
static volatile unsigned long count;

int main(void) {
    for (;;)
        count++;
}
