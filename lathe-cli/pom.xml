<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.lathe</groupId>
    <artifactId>lathe-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>lathe-cli</artifactId>
  <description>The lathe command</description>

  <dependencies>
    <dependency>
      <groupId>io.lathe</groupId>
      <artifactId>lathe-optimizer</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.lathe</groupId>
      <artifactId>lathe-openvino</artifactId>
      <version>${project.version}</version>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>io.lathe</groupId>
      <artifactId>lathe-mcp</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>info.picocli</groupId>
      <artifactId>picocli</artifactId>
      <version>4.7.7</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-nop</artifactId>
      <version>2.0.17</version>
      <scope>runtime</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- OpenVINO has its own tests, and would slow every run of the optimizer in these. -->
          <excludedEnvironmentVariables>LATHE_OPENVINO</excludedEnvironmentVariables>
          <environmentVariables>
            <LATHE_KERNEL_CACHE>${project.build.directory}/cpu-kernels</LATHE_KERNEL_CACHE>
          </environmentVariables>
        </configuration>
      </plugin>
    </plugins>
    <testResources>
      <testResource>
        <directory>src/test/resources</directory>
      </testResource>
      <!-- On the class path, the tutorial's files travel with the tests to a GPU host. -->
      <testResource>
        <directory>../examples/kernels</directory>
        <targetPath>tutorial</targetPath>
      </testResource>
    </testResources>
  </build>

  <profiles>
    <!-- A build that skips the tests makes no jar of them. -->
    <profile>
      <id>with-tests</id>
      <activation>
        <property>
          <name>!maven.test.skip</name>
        </property>
      </activation>
      <dependencies>
        <dependency>
          <groupId>io.lathe</groupId>
          <artifactId>lathe-kernel</artifactId>
          <version>${project.version}</version>
          <type>test-jar</type>
          <scope>test</scope>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
