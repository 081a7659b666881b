// Stands in for NVIDIA's driver and libraries, on a machine with two GPUs. Macros choose its faults.
// Where NVML's header is on the include path (CPATH), the compiler holds these definitions to it.
#include <stdio.h>
#include <string.h>

#if __has_include(<nvml.h>)
#include <nvml.h>
#else
typedef int nvmlReturn_t;
typedef struct gpu *nvmlDevice_t;
typedef struct { unsigned gpu, memory; } nvmlUtilization_t;
typedef struct { unsigned long long total, free, used; } nvmlMemory_t;
#endif

#ifndef CUDA
#define CUDA 13000
#endif
#ifndef NVML_START
#define NVML_START 0
#endif
#ifndef CUDA_START
#define CUDA_START 0
#endif
#ifndef COUNT
#define COUNT 2
#endif
#ifndef CUDNN
#define CUDNN 91402
#endif
#ifndef TOOLKIT
#define TOOLKIT 13  // the CUDA that the libraries were built for
#endif
#ifndef NEWEST_GPU
#define NEWEST_GPU 90  // that NVRTC knows
#endif
#ifndef CUBLAS_START
#define CUBLAS_START 0
#endif
#ifndef CUDNN_START
#define CUDNN_START 0
#endif

enum { UNINITIALIZED = 1, INVALID = 2, UNSUPPORTED = 3, NOT_FOUND = 6, TOO_SMALL = 7 };

// In NVML's order, which is the reverse of CUDA's. The first has few meters, as under MIG.
static struct card { const char *bus, *name; int major, minor, metered; } cards[] = {
    {"0000:17:00.0", "Tesla V100", 7, 0, 0}, {"0000:CA:00.0", "NVIDIA H100", 9, 0, 1}};
static int started;

static int copy(char *to, unsigned length, const char *from) {
  if (strlen(from) >= length) return TOO_SMALL;
  strcpy(to, from);
  return 0;
}

static int metered(nvmlDevice_t device) { return ((struct card *)device)->metered; }

nvmlReturn_t nvmlInit_v2(void) {
  started = !NVML_START;
  return NVML_START;
}

const char *nvmlErrorString(nvmlReturn_t status) {
  return status == 18 ? "version mismatch" : status == NOT_FOUND ? "not found" : "other";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *to, unsigned length) { return copy(to, length, "580.65.06"); }
nvmlReturn_t nvmlSystemGetNVMLVersion(char *to, unsigned length) { return copy(to, length, "13.580.65.06"); }

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
  *count = COUNT;
  return 0;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) {
  if (index >= COUNT) return INVALID;
  *device = (nvmlDevice_t)&cards[index];
  return 0;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *bus, nvmlDevice_t *device) {
  if (!started) return UNINITIALIZED;
  for (unsigned i = 0; i < COUNT; i++)
    if (!strcmp(bus, cards[i].bus)) return nvmlDeviceGetHandleByIndex_v2(i, device);
  return NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *rates) {
  if (!metered(device)) return UNSUPPORTED;
  rates->gpu = 87;
  rates->memory = 41;
  return 0;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *milliwatts) {
  *milliwatts = metered(device) ? 312500 : 25000;
  return 0;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *millijoules) {
  if (!metered(device)) return UNSUPPORTED;
  *millijoules = 9000000000500;
  return 0;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
  if (!metered(device)) return UNSUPPORTED;
  memory->total = 80ull << 30;
  memory->free = 74ull << 30;
  memory->used = 6ull << 30;
  return 0;
}

int cuInit(unsigned flags) { return flags ? 1 : CUDA_START; }
int cuGetErrorString(int status, const char **text) { return *text = status == 100 ? "no device" : "other", 0; }
int cuDriverGetVersion(int *version) { return *version = CUDA, 0; }
int cuDeviceGetCount(int *count) { return *count = 2, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = 1 - ordinal, 0; }
int cuDeviceGetName(char *to, int length, int device) { return copy(to, length, cards[device].name); }
int cuDeviceGetPCIBusId(char *to, int length, int device) { return copy(to, length, cards[device].bus); }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { return *bytes = (device ? 80ull : 16ull) << 30, 0; }

int cuDeviceGetAttribute(int *value, int which, int device) {
  *value = which == 75 ? cards[device].major : which == 76 ? cards[device].minor : which == 16 ? 132 : -1;
  return 0;
}

int cuDeviceGetUuid_v2(char *uuid, int device) {
  for (int i = 0; i < 16; i++) uuid[i] = 16 * device + i;
  return 0;
}

#define SUCCEEDS(name) int name(void) { return 0; }

SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuMemGetInfo_v2)
SUCCEEDS(cuModuleGetFunction)
SUCCEEDS(cuModuleUnload)
int cuModuleLoadData(void **module, const unsigned char *image) { return image[0]; }

int nvrtcVersion(int *major, int *minor) { return *major = TOOLKIT, *minor = 1, 0; }
int nvrtcGetNumSupportedArchs(int *count) { return *count = 2, 0; }
int nvrtcGetSupportedArchs(int *known) { return known[0] = 75, known[1] = NEWEST_GPU, 0; }

// What the libraries answer when they are asked about an operation.
static int answer;
void answerWith(int status) { answer = status; }

static const char *name_of(int status) {
  static char name[32];
  return snprintf(name, sizeof name, "status %d", status), name;
}

size_t cublasLtGetVersion(void) { return TOOLKIT * 10000 + 201; }
const char *cublasLtGetStatusName(int status) { return name_of(status); }
int cublasLtCreate(void) { return CUBLAS_START; }
int cublasLtMatmulAlgoGetHeuristic(void) { return answer; }
SUCCEEDS(cublasLtDestroy)
SUCCEEDS(cublasLtMatmulDescCreate)
SUCCEEDS(cublasLtMatmulDescSetAttribute)
SUCCEEDS(cublasLtMatmulDescDestroy)
SUCCEEDS(cublasLtMatrixLayoutCreate)
SUCCEEDS(cublasLtMatrixLayoutDestroy)
SUCCEEDS(cublasLtMatmulPreferenceCreate)
SUCCEEDS(cublasLtMatmulPreferenceSetAttribute)
SUCCEEDS(cublasLtMatmulPreferenceDestroy)

size_t cudnnGetVersion(void) { return CUDNN; }
size_t cudnnGetCudartVersion(void) { return TOOLKIT * 1000; }
const char *cudnnGetErrorString(int status) { return name_of(status); }
int cudnnCreate(void) { return CUDNN_START; }
int cudnnBackendFinalize(void) { return answer; }
SUCCEEDS(cudnnDestroy)
SUCCEEDS(cudnnSetStream)
SUCCEEDS(cudnnGetLastErrorString)
SUCCEEDS(cudnnBackendCreateDescriptor)
SUCCEEDS(cudnnBackendSetAttribute)
SUCCEEDS(cudnnBackendDestroyDescriptor)
