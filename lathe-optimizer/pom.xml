<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.lathe</groupId>
    <artifactId>lathe-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>lathe-optimizer</artifactId>
  <description>Verifies, measures and selects among candidate plans</description>

  <properties>
    <!-- These tests start many workers, which inherit this and end before optimized code pays. -->
    <test.jit>-XX:TieredStopAtLevel=1</test.jit>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.lathe</groupId>
      <artifactId>lathe-kernel</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.lathe</groupId>
      <artifactId>lathe-cuda</artifactId>
      <version>${project.version}</version>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>com.samskivert</groupId>
      <artifactId>jmustache</artifactId>
      <version>1.16</version>
    </dependency>
    <dependency>
      <groupId>dev.harrel</groupId>
      <artifactId>json-schema</artifactId>
      <version>1.9.1</version>
      <!-- Adapters for other JSON libraries, and checks of formats that our schema does not use. -->
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.snakeyaml</groupId>
      <artifactId>snakeyaml-engine</artifactId>
      <version>3.2</version>
    </dependency>
  </dependencies>
</project>
