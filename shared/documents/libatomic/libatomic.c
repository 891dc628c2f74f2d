// The one function that the hosts' pinned Node imports from libatomic.so.1, which minimal images lack.
// V8 calls it for 8-byte objects that it also reads and writes with inline atomics, so it must take no lock.
#include <stddef.h>
#include <stdint.h>

typedef uint64_t __attribute__((aligned(1), may_alias)) UnalignedWord;

// The label gives it the name of a compiler built-in, which C code cannot define. Both memory orders are ignored,
// because sequential consistency satisfies each of them.
bool compareExchange(size_t size, uint64_t *object, UnalignedWord *expected, const UnalignedWord *desired, int, int)
    __asm__("__atomic_compare_exchange");

bool compareExchange(size_t size, uint64_t *object, UnalignedWord *expected, const UnalignedWord *desired, int, int) {
  if (size != sizeof *object) __builtin_trap();
  uint64_t value = *expected;
  if (__atomic_compare_exchange_n(object, &value, *desired, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) return true;
  *expected = value;
  return false;
}
