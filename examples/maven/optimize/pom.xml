<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>com.example</groupId>
    <artifactId>sample</artifactId>
    <version>1.0</version>
  </parent>

  <artifactId>optimize</artifactId>

  <properties>
    <main.class>com.example.Optimize</main.class>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.lathe</groupId>
      <artifactId>lathe-optimizer</artifactId>
    </dependency>
  </dependencies>
</project>
