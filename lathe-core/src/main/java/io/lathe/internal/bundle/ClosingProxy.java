package io.lathe.internal.bundle;

import io.lathe.internal.util.Unreachable;
import io.lathe.plan.Plan;
import java.lang.ref.Cleaner;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.Objects;
import java.util.stream.Stream;

/** Adds an action to the end of a plan whose class is not known, and keeps its interfaces. */
final class ClosingProxy {
  private ClosingProxy() {}

  /** Returns a plan that runs {@code action} once, when it is closed or else dropped. */
  @SuppressWarnings("ReferenceEquality") // A proxy equals only itself.
  static Plan of(Plan opened, Runnable action) {
    Cleaner.Cleanable release = Unreachable.then(opened, action);
    Class<?>[] interfaces =
        Stream.concat(
                Stream.of(Plan.class),
                Stream.<Class<?>>iterate(opened.getClass(), Objects::nonNull, Class::getSuperclass)
                    .flatMap(type -> Stream.of(type.getInterfaces())))
            .flatMap(type -> Stream.concat(Stream.of(type), Stream.of(type.getInterfaces())))
            .filter(type -> Modifier.isPublic(type.getModifiers()) && !type.isSealed())
            .distinct()
            .toArray(Class<?>[]::new);
    return (Plan)
        Proxy.newProxyInstance(
            opened.getClass().getClassLoader(),
            interfaces,
            (proxy, method, arguments) -> {
              if (method.getDeclaringClass() == Object.class && method.getName().equals("equals")) {
                return proxy == arguments[0];
              }
              try {
                return method.invoke(opened, arguments);
              } catch (InvocationTargetException e) {
                throw e.getCause();
              } finally {
                if (method.getName().equals("close") && arguments == null) {
                  release.clean();
                }
              }
            });
  }
}
