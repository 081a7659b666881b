package io.lathe.internal.hub;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.lathe.internal.util.Sha256;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;

/**
 * A file of a repository.
 *
 * @param checksum SHA-256 for a file in large-file storage, and otherwise Git's hash of the blob
 */
public record RemoteFile(String path, long bytes, String checksum) {
  static boolean isChecksum(String text) {
    return text.matches("[0-9a-f]{40}|[0-9a-f]{64}");
  }

  boolean isIn(Path copy) throws IOException {
    if (!Files.isRegularFile(copy) || Files.size(copy) != bytes) {
      return false;
    }
    return checksum.equals(checksum.length() == 64 ? Sha256.of(copy) : gitHash(copy));
  }

  private String gitHash(Path copy) throws IOException {
    try (InputStream in = Files.newInputStream(copy)) {
      MessageDigest digest = MessageDigest.getInstance("SHA-1");
      digest.update(("blob " + bytes + "\0").getBytes(US_ASCII));
      in.transferTo(new DigestOutputStream(OutputStream.nullOutputStream(), digest));
      return HexFormat.of().formatHex(digest.digest());
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every Java has SHA-1", e);
    }
  }
}
