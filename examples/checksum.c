/* A loop that walks a buffer. */
unsigned checksum(const unsigned char *buf, unsigned len) {
    unsigned sum = 0;
    while (len > 0) {
        sum = 31 * sum + *buf++;
        len--;
    }
    return sum;
}
