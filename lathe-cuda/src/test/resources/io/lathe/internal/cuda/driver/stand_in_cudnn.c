// Stands in for libcudnn.so.9, which only forwards: its first call opens cuDNN's core by bare name, for good.
#include <dlfcn.h>

#define FORWARD(name)                                                      \
  long name(long a, long b, long c, long d, long e, long f) {              \
    long (*core)(long, long, long, long, long, long) =                     \
        dlsym(dlopen("libcudnn_graph.so.9", RTLD_NOW), #name);             \
    return core(a, b, c, d, e, f);                                         \
  }

FORWARD(cudnnGetVersion)
FORWARD(cudnnGetCudartVersion)
FORWARD(cudnnCreate)
FORWARD(cudnnDestroy)
FORWARD(cudnnSetStream)
FORWARD(cudnnGetErrorString)
FORWARD(cudnnGetLastErrorString)
FORWARD(cudnnBackendCreateDescriptor)
FORWARD(cudnnBackendSetAttribute)
FORWARD(cudnnBackendFinalize)
FORWARD(cudnnBackendDestroyDescriptor)
