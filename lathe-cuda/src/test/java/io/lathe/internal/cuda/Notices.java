package io.lathe.internal.cuda;

import io.lathe.plan.Progress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Keeps what a provider tells the user. */
final class Notices implements Progress {
  final List<String> heard = new CopyOnWriteArrayList<>();

  @Override
  public void notice(String message) {
    heard.add(message);
  }
}
