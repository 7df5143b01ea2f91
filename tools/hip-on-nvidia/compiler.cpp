// The hipRTC calls that isokern makes, forwarded to NVRTC with a thin header before the source.

#include <nvrtc.h>

#include <regex>
#include <string>
#include <vector>

namespace {

// HIP's warp functions take no mask, and its ballot has 64 bits.
const std::string HEADER = R"(
#define __shfl(value, lane) __shfl_sync(~0u, value, lane)
#define __ballot(predicate) ((unsigned long long)__ballot_sync(~0u, predicate))
#line 1
)";

const std::string ARCHITECTURE = "--offload-arch=";

// Empty for an option that NVRTC has no use for.
std::string translate(const std::string& option) {
    // The suite also compiles for AMD architectures. That code never runs, so any of NVIDIA's will do.
    if (std::regex_match(option, std::regex(ARCHITECTURE + "gfx[0-9a-f]{3,4}"))) return "--gpu-architecture=sm_80";
    if (option.rfind(ARCHITECTURE, 0) == 0) return "--gpu-architecture=" + option.substr(ARCHITECTURE.size());
    if (option == "-ffp-contract=off") return "--fmad=false";
    if (option == "-fapprox-func") return "--use_fast_math";
    if (option == "-O3" || option == "-munsafe-fp-atomics" || option == "-fno-finite-loops") return "";
    if (option == "-fno-hip-fp32-correctly-rounded-divide-sqrt") return "";
    return option;
}

}  // namespace

extern "C" {

// No hipRTC has this version, so `isokern devices` shows that it is a stand-in.
nvrtcResult hiprtcVersion(int* major, int* minor) {
    *major = *minor = 0;
    return NVRTC_SUCCESS;
}

nvrtcResult hiprtcCreateProgram(nvrtcProgram* program, const char* source, const char* name, int count,
                                const char** headers, const char** names) {
    return nvrtcCreateProgram(program, (HEADER + source).c_str(), name, count, headers, names);
}

nvrtcResult hiprtcCompileProgram(nvrtcProgram program, int count, const char** options) {
    std::vector<std::string> translated;
    for (int i = 0; i < count; i++) translated.push_back(translate(options[i]));
    std::vector<const char*> kept;
    for (const std::string& option : translated) {
        if (!option.empty()) kept.push_back(option.c_str());
    }
    return nvrtcCompileProgram(program, static_cast<int>(kept.size()), kept.data());
}

nvrtcResult hiprtcGetProgramLogSize(nvrtcProgram program, size_t* size) { return nvrtcGetProgramLogSize(program, size); }
nvrtcResult hiprtcGetProgramLog(nvrtcProgram program, char* log) { return nvrtcGetProgramLog(program, log); }
nvrtcResult hiprtcGetCodeSize(nvrtcProgram program, size_t* size) { return nvrtcGetCUBINSize(program, size); }
nvrtcResult hiprtcGetCode(nvrtcProgram program, char* code) { return nvrtcGetCUBIN(program, code); }
nvrtcResult hiprtcDestroyProgram(nvrtcProgram* program) { return nvrtcDestroyProgram(program); }

}
