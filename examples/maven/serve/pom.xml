<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>com.example</groupId>
    <artifactId>sample</artifactId>
    <version>1.0</version>
  </parent>

  <artifactId>serve</artifactId>

  <properties>
    <main.class>com.example.Serve</main.class>
  </properties>

  <dependencies>
    <!-- For a bundle of the CPU. One of the GPU needs lathe-cuda in its place. -->
    <dependency>
      <groupId>io.lathe</groupId>
      <artifactId>lathe-ort</artifactId>
    </dependency>
  </dependencies>
</project>
