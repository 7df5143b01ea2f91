/* The C interface of src/lib.rs. Each function that gives an int gives 0 on success, and otherwise leaves its
 * reason in calibration_last_error(). */

#ifndef CALIBRATION_H
#define CALIBRATION_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Calibration Calibration;

typedef struct {
    uint32_t channel;
    uint16_t adc;
} Digi;

typedef struct {
    float pedestal;
    float gain;
} Channel;

/* Opens a device, such as "cpu", "check" or "cuda:0". On a GPU, work goes on `stream`, a cudaStream_t that must
 * outlive the result. */
int calibration_open(const char* device, void* stream, Calibration** opened);

/* Computes the energy of each digi, after the work that is on the stream already, and waits for it. The arrays
 * lie in the device's memory, which for "cpu" and "check" is the host's. `energies` overlaps neither other. */
int calibration_run(Calibration* calibration, const Digi* digis, size_t digi_count, const Channel* channels,
                    size_t channel_count, float* energies);

int calibration_close(Calibration* calibration);

/* Why this thread's latest failed call failed. It stays valid until another fails. */
const char* calibration_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
