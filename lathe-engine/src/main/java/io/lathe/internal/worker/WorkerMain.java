package io.lathe.internal.worker;

import io.lathe.plan.Progress;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;

/**
 * A worker process. Requests come over a socket, which leaves the standard streams to whatever a
 * provider prints. Standard input carries nothing: it ends when the parent does, however that dies.
 */
public final class WorkerMain {
  private WorkerMain() {}

  /** Serves the socket whose path is the one argument. */
  public static void main(String[] args) {
    InputStream lifeline = System.in;
    System.setIn(InputStream.nullInputStream());
    Thread.ofPlatform().daemon().name("lathe-lifeline").start(() -> endWith(lifeline));
    try (SocketChannel socket = SocketChannel.open(UnixDomainSocketAddress.of(args[0]))) {
      MessageDecoder requests = new MessageDecoder(Channels.newInputStream(socket));
      MessageEncoder replies =
          new MessageEncoder(Channels.newOutputStream(socket), MessageEncoder.Sharing.NONE);
      WorkerHost host = new WorkerHost(progress(replies));
      while (true) {
        send(replies, answer(host, requests.receive(WorkerRequest.class)));
      }
    } catch (IOException | RuntimeException | Error e) {
      System.err.println(e);
    } finally {
      end();
    }
  }

  private static Object answer(WorkerHost host, WorkerRequest request) {
    try {
      return host.answer(request);
    } catch (Throwable e) {
      return Reply.Failed.of(e);
    }
  }

  private static Progress progress(MessageEncoder replies) {
    return new Progress() {
      @Override
      public void step(String work, int done, int total) {
        send(replies, new Reply.Step(work, done, total));
      }

      @Override
      public void notice(String message) {
        send(replies, new Reply.Notice(message));
      }
    };
  }

  private static void send(MessageEncoder replies, Object reply) {
    // Writing from an interrupted thread would close the socket.
    boolean interrupted = Thread.interrupted();
    try {
      replies.send(reply);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (interrupted && (reply instanceof Reply.Step || reply instanceof Reply.Notice)) {
      Thread.currentThread().interrupt();
    }
  }

  private static void endWith(InputStream lifeline) {
    try {
      lifeline.transferTo(OutputStream.nullOutputStream());
    } catch (IOException _) {
      // A broken pipe says the same as a closed one.
    }
    end();
  }

  /** Halts, since exiting would wait for a provider's hooks and run its libraries' destructors. */
  private static void end() {
    ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
    Runtime.getRuntime().halt(1);
  }
}
