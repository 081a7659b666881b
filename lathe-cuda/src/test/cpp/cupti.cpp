// A stand-in for CUPTI's activity API. Each call of work() leaves the same few records.
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace {

struct Record {
  uint32_t kind;
  uint8_t direction;
  uint64_t unused, start, end, more[9];
  const char* name;
};

const Record WORK[] = {
    {10, 0, 0, 5, 6, {}, "gemm"}, {1, 1, 0, 1, 2, {}, nullptr}, {4, 0, 0, 9, 9, {}, nullptr},
    {1, 2, 0, 7, 8, {}, nullptr}, {2, 0, 0, 3, 4, {}, nullptr},
};

void (*request)(uint8_t**, size_t*, size_t*);
void (*complete)(void*, uint32_t, uint8_t*, size_t, size_t);
int kinds, pending, refusal;
uint64_t ticks;

}  // namespace

extern "C" {

void work() { pending += kinds == (1 << 1 | 1 << 2 | 1 << 10); }
void refuse() { refusal = 39; }
int enabled() { return kinds; }

int cuptiActivityRegisterCallbacks(decltype(request) first, decltype(complete) second) {
  request = first;
  complete = second;
  return refusal;
}

int cuptiActivityEnable(int kind) { return kinds |= 1 << kind, 0; }
int cuptiActivityDisable(int kind) { return kinds &= ~(1 << kind), 0; }
int cuptiGetTimestamp(uint64_t* now) { return *now = ++ticks, 0; }
int cuptiGetResultString(int, const char** text) { return *text = "REFUSED", 0; }

int cuptiActivityFlushAll(uint32_t) {
  for (; pending > 0; pending--) {
    uint8_t* buffer;
    size_t size, most;
    request(&buffer, &size, &most);
    memcpy(buffer, WORK, sizeof WORK);
    complete(nullptr, 0, buffer, size, sizeof WORK);
  }
  return 0;
}

int cuptiActivityGetNextRecord(Record* buffer, size_t valid, Record** record) {
  *record = *record ? *record + 1 : buffer;
  return *record < buffer + valid / sizeof(Record) ? 0 : 12;
}
}
