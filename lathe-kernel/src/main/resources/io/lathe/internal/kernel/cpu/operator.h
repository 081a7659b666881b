// Makes one kernel an operator of ONNX Runtime, which then owns its tensors and runs its jobs on the
// session's threads. This declares the little that it needs of onnxruntime_c_api.h, version 16.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define LATHE_EXPORT extern "C" __attribute__((visibility("default")))

// Runs one job, given the address of each input and output.
LATHE_EXPORT void lathe_job(void* addresses, size_t job);

namespace lathe_shim {

struct Port {
  int type;  // as ONNX numbers them
  size_t count;
  size_t rank;
  const int64_t* dims;
  bool zeroed;
};

// LATHE_NAME, LATHE_INPUTS, LATHE_PORTS, LATHE_JOBS and this table are generated. Inputs come first.
extern const Port ports[LATHE_PORTS];

using Status = void*;

// Places in the table OrtApi.
enum Function {
  CREATE_STATUS = 0,
  GET_TENSOR_DATA = 51,
  GET_ELEMENT_COUNT = 64,
  GET_TYPE_AND_SHAPE = 65,
  GET_INPUT = 90,
  GET_OUTPUT = 91,
  RELEASE_TYPE_AND_SHAPE = 99,
  PARALLEL_FOR = 274,
};

template <typename Result = Status, typename... Arguments>
Result call(void* api, Function function, Arguments... arguments) {
  return ((Result(**)(Arguments...))api)[function](arguments...);
}

// The kernel's sizes are constants, and a model may declare shapes that its tensors do not have.
inline Status input(void* api, void* context, size_t index, void** value) {
  if (Status failed = call(api, GET_INPUT, context, index, value)) return failed;
  void* shape;
  if (Status failed = call(api, GET_TYPE_AND_SHAPE, *value, &shape)) return failed;
  size_t count = 0;
  const Status failed = call(api, GET_ELEMENT_COUNT, shape, &count);
  call<void>(api, RELEASE_TYPE_AND_SHAPE, shape);
  if (failed || count == ports[index].count) return failed;
  return call(api, CREATE_STATUS, 1, "an input does not have the shape that its kernel was built for");
}

inline Status compute(void* api, void* context) {
  void* addresses[LATHE_PORTS];
  for (size_t i = 0; i < LATHE_PORTS; i++) {
    const Port& port = ports[i];
    void* value;
    Status failed = i < LATHE_INPUTS ? input(api, context, i, &value)
                                     : call(api, GET_OUTPUT, context, i - LATHE_INPUTS, port.dims, port.rank, &value);
    if (!failed) failed = call(api, GET_TENSOR_DATA, value, &addresses[i]);
    if (failed) return failed;
    if (port.zeroed) memset(addresses[i], 0, port.count * sizeof(int));
  }
  return call(api, PARALLEL_FOR, context, &lathe_job, (size_t)LATHE_JOBS, (size_t)0, (void*)addresses);
}

// OrtCustomOp. A kernel's whole state is the address of OrtApi.
struct Operator {
  using Self = const Operator*;
  uint32_t version = 16;
  void* create_without_status = nullptr;
  const char* (*name)(Self) = [](Self) -> const char* { return LATHE_NAME; };
  const char* (*provider)(Self) = [](Self) -> const char* { return "CPUExecutionProvider"; };
  int (*input_type)(Self, size_t) = [](Self, size_t i) { return ports[i].type; };
  size_t (*input_count)(Self) = [](Self) -> size_t { return LATHE_INPUTS; };
  int (*output_type)(Self, size_t) = [](Self, size_t i) { return ports[LATHE_INPUTS + i].type; };
  size_t (*output_count)(Self) = [](Self) -> size_t { return LATHE_PORTS - LATHE_INPUTS; };
  void* compute_without_status = nullptr;
  void (*destroy)(void*) = [](void*) {};
  // Zero says that a port is required, and in ordinary memory.
  int (*input_characteristic)(Self, size_t) = [](Self, size_t) { return 0; };
  int (*output_characteristic)(Self, size_t) = input_characteristic;
  int (*input_memory)(Self, size_t) = input_characteristic;
  void* for_variadic_ports[4] = {};
  Status (*create)(Self, void*, void*, void**) = [](Self, void* api, void*, void** kernel) -> Status {
    *kernel = api;
    return nullptr;
  };
  Status (*run)(void*, void*) = compute;
  void* of_later_versions[16] = {};
};

}  // namespace lathe_shim

LATHE_EXPORT const lathe_shim::Operator lathe_operator;
const lathe_shim::Operator lathe_operator;
