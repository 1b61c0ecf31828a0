<!DOCTYPE node PUBLIC "-//freedesktop//DTD D-BUS Object Introspection 1.0//EN"
 "http://www.freedesktop.org/standards/dbus/1.0/introspect.dtd">
<!-- The helper registers its methods and signals from this file. docs/reference/dbus.md has the keys of each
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
    <!-- The same, with only the parts named, of: interruptions, starts, vms, admission. -->
    <method name="TraceWith">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="workload_pid" type="u" direction="in"/>
      <arg name="threshold_ns" type="t" direction="in"/>
      <arg name="parts" type="as" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
      <arg name="status" type="a{sv}" direction="out"/>
    </method>
    <!-- The same, always with interruptions, and samples also hold the waits of the workload's threads.
         Unless deadline_ns is 0, they hold its misses too, and with the part "stacks" their stacks. -->
    <method name="TraceCycles">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="workload_pid" type="u" direction="in"/>
      <arg name="threshold_ns" type="t" direction="in"/>
      <arg name="parts" type="as" direction="in"/>
      <arg name="deadline_ns" type="t" direction="in"/>
      <arg name="thread" type="s" direction="in"/>
      <arg name="more_pids" type="au" direction="in"/>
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
    <!-- A leased protection ends with the caller's process. Any other lasts until it is released. A
         list that includes one of the caller's protections grows it. -->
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
    <!-- Gives protected CPUs to a process, and so to its future children. If they are leased, the
         caller's process shares the lease. -->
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
    <!-- The same for all of a systemd unit, and for all of a container. -->
    <method name="AdmitUnit">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="unit" type="s" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
    </method>
    <method name="AdmitContainer">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="id" type="s" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
    </method>
    <!-- Takes a workload off its CPUs, which stay protected. The kind is process, thread, unit,
         container or vm. The name of a process or a thread is its number. -->
    <method name="Withdraw">
      <arg name="kind" type="s" direction="in"/>
      <arg name="name" type="s" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
    </method>
    <!-- With no CPUs, releases everything. A protection that has other CPUs too shrinks. -->
    <method name="Release">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="interactive" type="b" direction="in"/>
      <arg name="released" type="au" direction="out"/>
    </method>
    <!-- Gives up the leases of the caller's process, as its end would, and returns when that is done. -->
    <method name="EndLeases">
      <arg name="interactive" type="b" direction="in"/>
    </method>

    <!-- Each of these five returns the saved rules, once they have been applied. -->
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
    <!-- The same with all keys of a rule. An empty one is left out. -->
    <method name="AddAdmitRuleWith">
      <arg name="cpus" type="au" direction="in"/>
      <arg name="user" type="s" direction="in"/>
      <arg name="executable" type="s" direction="in"/>
      <arg name="thread" type="s" direction="in"/>
      <arg name="unit" type="s" direction="in"/>
      <arg name="container" type="s" direction="in"/>
      <arg name="vm" type="s" direction="in"/>
      <arg name="while_running" type="b" direction="in"/>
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

    <!-- Says which eBPF programs the kernel refuses. It may attach them for a moment. -->
    <method name="TryFeatures">
      <arg name="interactive" type="b" direction="in"/>
      <arg name="trial" type="a{sv}" direction="out"/>
    </method>

    <!-- The system management interrupts since the helper started. -->
    <method name="Smis">
      <arg name="interactive" type="b" direction="in"/>
      <arg name="count" type="a{sv}" direction="out"/>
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
