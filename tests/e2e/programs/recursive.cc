// A recursive function with a mangled name.
namespace series {
__attribute__((noipa)) long fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
} // namespace series

int main() {
    return series::fibonacci(22) == 17711 ? 0 : 1;
}
