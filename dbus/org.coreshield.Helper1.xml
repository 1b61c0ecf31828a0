<!DOCTYPE node PUBLIC "-//freedesktop//DTD D-BUS Object Introspection 1.0//EN"
 "http://www.freedesktop.org/standards/dbus/1.0/introspect.dtd">
<!-- The helper registers its methods and signals from this file. docs/dbus.md has the keys of each
     dictionary, the errors and the limits. With "interactive" false, a call that would need a
     password fails with AuthenticationRequired instead of prompting. -->
<node name="/org/coreshield/Helper1">
  <interface name="org.coreshield.Helper1">
    <!-- Starts the signals for this connection, or replaces its subscription. workload_pid 0 means
         whatever is admitted. With no CPUs, no samples are sent. -->
    <method name="Subscribe">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="workload_pid" type="u" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
      <arg name="status" type="a{sv}" direction="out"/>
    </method>
    <!-- The same, and samples also hold the workload's interruptions, with a record of each that
         lasts threshold_ns or longer. With "starts" they hold every exec on the machine too. -->
    <method name="Trace">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="workload_pid" type="u" direction="in"/>
      <arg name="threshold_ns" type="t" direction="in"/>
      <arg name="starts" type="b" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
      <arg name="status" type="a{sv}" direction="out"/>
    </method>
    <!-- The same, with only the parts named, of: interruptions, starts, vms. -->
    <method name="TraceWith">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="workload_pid" type="u" direction="in"/>
      <arg name="threshold_ns" type="t" direction="in"/>
      <arg name="parts" type="as" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
      <arg name="status" type="a{sv}" direction="out"/>
    </method>
    <!-- Sends a last sample, up to now, and stops the signals. Disconnecting stops them too. -->
    <method name="Unsubscribe"/>
    <method name="Status">
      <arg name="interactive" type="b" direction="in"/>
      <arg name="status" type="a{sv}" direction="out"/>
    </method>
    <method name="Intruders">
      <arg name="interactive" type="b" direction="in"/>
      <arg name="report" type="a{sv}" direction="out"/>
    </method>
    <!-- A leased protection ends with this connection. Any other lasts until it is released. -->
    <method name="Protect">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="leased" type="b" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
      <arg name="status" type="a{sv}" direction="out"/>
    </method>
    <!-- The same, with any of: redirect, pinned, performance, shallow-idle, slow-vmstat. -->
    <method name="ProtectWith">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="leased" type="b" direction="in"/>
      <arg name="options" type="as" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
      <arg name="status" type="a{sv}" direction="out"/>
    </method>
    <!-- Moves a process, and so its future children, onto protected CPUs. If they are leased, this
         connection shares the lease. -->
    <method name="Admit">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="pid" type="u" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
    </method>
    <!-- The same for one thread. The rest of its process stays on the other CPUs. -->
    <method name="AdmitThread">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="tid" type="u" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
    </method>
    <!-- The same for each vCPU thread of a VM, with a CPU of its own: for all of them, or none. -->
    <method name="AdmitVm">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="pid" type="u" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
      <arg name="vm" type="a{sv}" direction="out"/>
    </method>
    <!-- With no CPUs, releases everything. -->
    <method name="Release">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
      <arg name="released" type="au" direction="out"/>
    </method>
    <!-- Gives up this connection's leases, as disconnecting would, and returns when that is done. -->
    <method name="EndLeases">
      <arg name="interactive" type="b" direction="in"/>
    </method>

    <!-- Each of these four returns the saved rules, once they have been applied. -->
    <method name="Rules">
      <arg name="interactive" type="b" direction="in"/>
      <arg name="report" type="a{sv}" direction="out"/>
    </method>
    <method name="AddProtectRule">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="options" type="as" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
      <arg name="report" type="a{sv}" direction="out"/>
    </method>
    <!-- An empty thread name means the whole process. -->
    <method name="AddAdmitRule">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="user" type="s" direction="in"/>
      <arg name="executable" type="s" direction="in"/>
      <arg name="thread" type="s" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
      <arg name="report" type="a{sv}" direction="out"/>
    </method>
    <method name="RemoveRule">
      <arg name="number" type="u" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
      <arg name="report" type="a{sv}" direction="out"/>
    </method>

    <!-- The kernel's audit rules. Nothing here changes one. -->
    <method name="AuditRules">
      <arg name="interactive" type="b" direction="in"/>
      <arg name="report" type="a{sv}" direction="out"/>
    </method>

    <!-- Measures the helper and its eBPF programs for that long, and then returns. -->
    <method name="Overhead">
      <arg name="milliseconds" type="u" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
      <arg name="report" type="a{sv}" direction="out"/>
    </method>

    <!-- Signals go to each subscriber singly, never as broadcasts. -->
    <signal name="Sample">
      <arg name="sample" type="a{sv}"/>
    </signal>
    <signal name="StatusChanged">
      <arg name="status" type="a{sv}"/>
    </signal>
    <signal name="IntrudersChanged">
      <arg name="report" type="a{sv}"/>
    </signal>
  </interface>
</node>
