// The C++ runtime: exceptions, streams, threads and their cancellation. Arguments name libraries to load in turn.
#include <cmath>
#include <dlfcn.h>
#include <future>
#include <iostream>
#include <pthread.h>
#include <unistd.h>

namespace shapes {
struct Noisy {
    ~Noisy() {
        std::cout << "unwound\n";
    }
};

[[gnu::noinline]] double root(double value) {
    Noisy noisy;
    if (value < 0)
        throw std::domain_error("negative");
    return std::sqrt(value) + std::sin(value);
}
} // namespace shapes

static void *sleeper(void *) {
    shapes::Noisy noisy;
    for (;;)
        sleep(100);
}

int main(int argc, char **argv) {
    for (double value : {argc + 1.0, -1.0}) {
        try {
            std::cout << std::async(std::launch::async, shapes::root, value).get() << "\n";
        } catch (const std::exception &failure) {
            std::cout << failure.what() << "\n";
        }
    }
    pthread_t thread;
    pthread_create(&thread, nullptr, sleeper, nullptr);
    usleep(20000);
    pthread_cancel(thread);
    pthread_join(thread, nullptr);
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        std::cout << reinterpret_cast<int (*)(int)>(dlsym(library, "scale_in_library"))(7) << "\n";
        dlclose(library);
    }
}
