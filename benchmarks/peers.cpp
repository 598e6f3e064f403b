// The compiled peers. Each function filters a whole signal, so Python's overhead is not charged to it.
#include <chrono>
#include <complex>
#include <vector>

#include <dlib/svm/krls.h>
#include <dlib/svm/rls.h>
#include <liquid/liquid.h>

#define LIQUID_NLMS(name, kind, T)                                              \
    extern "C" void name(T *x, T *d, T *error, long n, long taps, double step) { \
        std::vector<T> start(taps);                                             \
        eqlms_##kind q = eqlms_##kind##_create(start.data(), taps);             \
        eqlms_##kind##_set_bw(q, step);                                         \
        for (long i = 0; i < n; i++) {                                          \
            T y;                                                                \
            eqlms_##kind##_push(q, x[i]);                                       \
            eqlms_##kind##_execute(q, &y);                                      \
            eqlms_##kind##_step(q, d[i], y);                                    \
            error[i] = d[i] - y;                                                \
        }                                                                       \
        eqlms_##kind##_destroy(q);                                              \
    }

LIQUID_NLMS(liquid_real, rrrf, float)
LIQUID_NLMS(liquid_complex, cccf, std::complex<float>)

// One pass for the output and one for the update, over a window that is never shifted.
extern "C" void textbook_nlms(float *x, float *d, float *error, long n, long taps, double step) {
    std::vector<float> line(taps - 1), weights(taps);
    line.insert(line.end(), x, x + n);
    float *__restrict w = weights.data();
    float energy = 0;
    for (long i = 0; i < n; i++) {
        const float *__restrict u = line.data() + i;
        float y = 0;
        for (long k = 0; k < taps; k++) y += w[k] * u[k];
        energy += x[i] * x[i];
        error[i] = d[i] - y;
        float gain = float(step) * error[i] / (energy + 1e-6f);
        for (long k = 0; k < taps; k++) w[k] += gain * u[k];
        energy -= u[0] * u[0];
    }
}

// The last argument of dlib::rls selects the plain recursion, which is its faster one.
extern "C" void dlib_rls(double *x, double *d, double *error, long n, long taps, double forgetting) {
    dlib::rls filter(forgetting, 1000, true);
    dlib::matrix<double, 0, 1> u = dlib::zeros_matrix<double>(taps, 1);
    for (long i = 0; i < n; i++) {
        for (long k = taps - 1; k > 0; k--) u(k) = u(k - 1);
        u(0) = x[i];
        error[i] = d[i] - (i ? filter(u) : 0);
        filter.train(u, d[i]);
    }
}

// The first `warm` rows fill the dictionary. Returns the seconds that the rest took, and the final size.
extern "C" double dlib_krls(double *rows, double *d, double *error, long n, long warm, long size, double width,
                            double threshold, long *centres) {
    typedef dlib::matrix<double, 0, 1> sample;
    typedef dlib::radial_basis_kernel<sample> kernel;
    dlib::krls<kernel> filter(kernel(0.5 / (width * width)), threshold);
    auto start = std::chrono::steady_clock::now();
    for (long i = 0; i < n; i++) {
        if (i == warm) start = std::chrono::steady_clock::now();
        sample u = dlib::mat(rows + i * size, size);
        error[i] = d[i] - filter(u);
        filter.train(u, d[i]);
    }
    *centres = filter.dictionary_size();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}
