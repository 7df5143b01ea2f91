// The prices of European calls and puts, by the Black-Scholes formula.

#include "entry.cuh"

struct Contract {
    float spot, strike, years;
};

struct Prices {
    float call, put;
};

__device__ float normal_below(float x) {
    float t = 1 / (1 + 0.2316419f * fabsf(x));
    float series = t * (0.31938154f + t * (-0.35656378f + t * (1.7814779f + t * (-1.8212559f + t * 1.3302745f))));
    float tail = 0.3989423f * expf(-0.5f * x * x) * series;
    return x > 0 ? 1 - tail : tail;
}

__global__ void price(int count, float interest, float volatility, const Contract *__restrict__ contracts,
                      Prices *__restrict__ prices) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    auto [spot, strike, years] = contracts[i];
    float spread = volatility * sqrtf(years), drift = (interest + 0.5f * volatility * volatility) * years;
    float d1 = (logf(spot / strike) + drift) / spread;
    float n1 = normal_below(d1), n2 = normal_below(d1 - spread);
    float discounted = strike * expf(-interest * years);
    prices[i] = {spot * n1 - discounted * n2, discounted * (1 - n2) - spot * (1 - n1)};
}

void launch(cudaStream_t stream, int count, float interest, float volatility, const Contract *contracts,
            Prices *prices) {
    price<<<blocks_for(count, 256), 256, 0, stream>>>(count, interest, volatility, contracts, prices);
}

ENTRY(black_scholes_plain, launch)
