<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.lathe</groupId>
    <artifactId>lathe-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>lathe-openvino</artifactId>
  <description>OpenVINO on the CPU, through its C API</description>

  <properties>
    <!-- Optimized code is the likeliest to free an object whose native memory is in use. -->
    <test.jit>-XX:+TieredCompilation</test.jit>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.lathe</groupId>
      <artifactId>lathe-core</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.lathe</groupId>
      <artifactId>lathe-optimizer</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
