package io.lathe.internal.ort;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import ai.onnxruntime.OrtException;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Collections;

/**
 * A function of ONNX Runtime's C API, in the library that its Java API has loaded. Calls go this
 * way because the Java API passes no sequences, maps, narrow types or tensors over 2 GiB, and
 * copies each output through the heap.
 */
final class OrtApi {
  // A function's place in the table never changes. 'p' is a pointer or a size, and 'i' an int.
  static final OrtApi RUN = new OrtApi(9, "pppppppp");
  static final OrtApi CREATE_DOMAIN = new OrtApi(26, "pp");
  static final OrtApi ADD_OPERATOR = new OrtApi(27, "pp");
  static final OrtApi ADD_DOMAIN = new OrtApi(28, "pp");
  static final OrtApi CREATE_TENSOR = new OrtApi(48, "pppip");
  static final OrtApi CREATE_TENSOR_WITH_DATA = new OrtApi(49, "pppppip");
  static final OrtApi GET_TENSOR_DATA = new OrtApi(51, "pp");
  static final OrtApi GET_STRINGS_LENGTH = new OrtApi(53, "pp");
  static final OrtApi GET_STRINGS = new OrtApi(54, "ppppp");
  static final OrtApi GET_ELEMENT_TYPE = new OrtApi(60, "pp");
  static final OrtApi GET_RANK = new OrtApi(61, "pp");
  static final OrtApi GET_DIMENSIONS = new OrtApi(62, "ppp");
  static final OrtApi GET_TYPE_AND_SHAPE = new OrtApi(65, "pp");
  static final OrtApi GET_VALUE_TYPE = new OrtApi(67, "pp");
  static final OrtApi GET_ALLOCATOR_INFO = new OrtApi(77, "pp");
  static final OrtApi GET_DEFAULT_ALLOCATOR = new OrtApi(78, "p");
  static final OrtApi GET_VALUE = new OrtApi(80, "pipp");
  static final OrtApi GET_VALUE_COUNT = new OrtApi(81, "pp");
  static final OrtApi CREATE_VALUE = new OrtApi(82, "ppip");
  static final OrtApi HAS_VALUE = new OrtApi(192, "pp");
  static final OrtApi RESIZE_STRING = new OrtApi(252, "pppp");
  static final OrtApi RELEASE_VALUE = new OrtApi(96, "p", false);
  static final OrtApi RELEASE_TYPE_AND_SHAPE = new OrtApi(99, "p", false);
  static final OrtApi RELEASE_DOMAIN = new OrtApi(101, "p", false);
  private static final OrtApi GET_ERROR_MESSAGE = new OrtApi(2, "p");
  private static final OrtApi RELEASE_STATUS = new OrtApi(93, "p", false);

  private final MethodHandle function;

  OrtApi(int index, String parameters) {
    this(index, parameters, true);
  }

  private OrtApi(int index, String parameters, boolean returns) {
    MemoryLayout[] layouts =
        parameters
            .chars()
            .mapToObj(c -> c == 'i' ? JAVA_INT : JAVA_LONG)
            .toArray(MemoryLayout[]::new);
    MethodHandle exact =
        Linker.nativeLinker()
            .downcallHandle(
                memory(Ort.apiTable() + index * ADDRESS.byteSize(), ADDRESS.byteSize())
                    .get(ADDRESS, 0),
                returns
                    ? FunctionDescriptor.of(JAVA_LONG, layouts)
                    : FunctionDescriptor.ofVoid(layouts));
    MethodType longs =
        MethodType.methodType(long.class, Collections.nCopies(layouts.length, long.class));
    function =
        MethodHandles.explicitCastArguments(exact, longs).asSpreader(long[].class, layouts.length);
  }

  /** Links the functions now, so that no plan's first call pays for it. */
  static void link() {
    // Calling this has run the initializers above.
  }

  /** Calls a function that returns a status. */
  void call(long... arguments) throws OrtException {
    long status = invoke(arguments);
    if (status != 0) {
      String message = memory(GET_ERROR_MESSAGE.invoke(status), Integer.MAX_VALUE).getString(0);
      RELEASE_STATUS.invoke(status);
      throw new OrtException(message);
    }
  }

  /** Calls a function that cannot fail. */
  long invoke(long... arguments) {
    try {
      return (long) function.invokeExact(arguments);
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    }
  }

  static MemorySegment memory(long address, long bytes) {
    return MemorySegment.ofAddress(address).reinterpret(bytes);
  }
}
