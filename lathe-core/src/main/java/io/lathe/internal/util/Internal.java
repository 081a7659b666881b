package io.lathe.internal.util;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Target;

/**
 * Marks a member that is public only for Lathe's other modules: it may change in any release. Its
 * comment needs the tag that hides it from Javadoc.
 */
@Documented
@Target({ElementType.METHOD, ElementType.CONSTRUCTOR})
public @interface Internal {}
