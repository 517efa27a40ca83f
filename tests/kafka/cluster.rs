//! Apache Kafka nodes on loopback ports.

use std::fs::File;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::admin::AdminClient;
use rdkafka::client::DefaultClientContext;
use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{eventually, free_port};
use crate::support::Scratch;

/// The password of every SCRAM user.
pub const PASSWORD: &str = "hunter2";

/// Short waits, and few partitions for the broker's own topics.
const SETTINGS: &str = "
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAINTEXT
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL
offsets.topic.num.partitions=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=3000
group.consumer.min.session.timeout.ms=6000
group.consumer.session.timeout.ms=6000
group.consumer.min.heartbeat.interval.ms=500
group.consumer.heartbeat.interval.ms=500
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=5000
unclean.leader.election.interval.ms=1000
log.initial.task.delay.ms=500
log.cleaner.backoff.ms=500
log.cleaner.dedupe.buffer.size=4194304
";

const SECURITY: &str = "
sasl.enabled.mechanisms=SCRAM-SHA-512
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
ssl.keystore.type=PEM
ssl.keystore.location=broker.pem
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:admin
";

/// Node 1 is also the controller. The plain listeners let anyone do anything.
pub struct Cluster {
    pub folder: Scratch,
    /// The plain listeners of all nodes.
    pub address: String,
    /// Node 1's listener for SCRAM over TLS, if it has one. `ca.pem` in the folder has signed its certificate.
    pub secure_address: String,
    pub admin: AdminClient<DefaultClientContext>,
    nodes: Vec<Mutex<Option<Child>>>,
    /// Removes the folder when the tests end, since a cluster in a static is never dropped.
    _cleaner: Child,
}

impl Cluster {
    /// One node, for all the tests that do not disturb it. It has the users `admin` and `limited`.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Cluster> = LazyLock::new(|| {
            let user = |name| format!("--add-scram SCRAM-SHA-512=[name={name},password={PASSWORD}] ");
            Cluster::new(1, SECURITY, &(user("admin") + &user("limited")))
        });
        &SHARED
    }

    /// `settings` are added to each node's properties, and `format_flags` to the command that formats its storage.
    pub fn new(nodes: usize, settings: &str, format_flags: &str) -> Self {
        let folder = Scratch::new();
        let address = || format!("127.0.0.1:{}", free_port());
        let (plain, controller, secure_address) = (Vec::from_iter((0..nodes).map(|_| address())), address(), address());
        let is_secure = settings.contains("ssl.");
        for (node, plain) in (1..).zip(&plain) {
            let secure = if is_secure { format!(",SASL_SSL://{secure_address}") } else { String::new() };
            let (roles, more) = match node {
                1 => ("broker,controller", format!(",CONTROLLER://{controller}{secure}")),
                _ => ("broker", String::new()),
            };
            let own = format!(
                "node.id={node}\nprocess.roles={roles}\nlisteners=PLAINTEXT://{plain}{more}\nlog.dirs=data{node}\n\
                 controller.quorum.voters=1@{controller}\noffsets.topic.replication.factor={nodes}\n\
                 default.replication.factor={nodes}"
            );
            folder.write(&format!("{node}.properties"), own + SETTINGS + settings);
        }
        let mut cleaner = Command::new("sh");
        cleaner.args(["-c", r#"read _; sleep 1; rm -rf "$0""#]).arg(folder.path(""));
        let cluster = Self {
            admin: ClientConfig::new().set("bootstrap.servers", plain.join(",")).create().unwrap(),
            address: plain.join(","),
            secure_address,
            nodes: (0..nodes).map(|_| Mutex::default()).collect(),
            _cleaner: cleaner.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
            folder,
        };
        if is_secure {
            cluster.make_certificates();
        }
        for node in 1..=nodes {
            let flags = format!("-t cmVnaW1lZC1jbHVzdGVyIQ -c {node}.properties {format_flags}");
            cluster.run(&java(&format!("kafka.tools.StorageTool format {flags}")));
            cluster.launch(node);
        }
        (1..=nodes).for_each(|node| cluster.await_node(node));
        cluster
    }

    /// Starts a node, and returns once the cluster lists it.
    pub fn start(&self, node: usize) {
        self.launch(node);
        self.await_node(node);
    }

    /// Ends a node with SIGTERM, which hands its partitions over first, or with SIGKILL.
    pub fn stop(&self, node: usize, signal: Signal) {
        let mut process = self.nodes[node - 1].lock().unwrap().take().unwrap();
        // Waiting would close it, and so kill the node.
        let _input = process.stdin.take();
        kill_process(Pid::from_child(&process), signal).unwrap();
        process.wait().unwrap();
    }

    /// Runs one of the classes in `org.apache.kafka.tools`.
    pub fn tool(&self, class: &str, arguments: &str) {
        self.run(&java(&format!("org.apache.kafka.tools.{class} --bootstrap-server {} {arguments}", self.address)));
    }

    fn launch(&self, node: usize) {
        // The node ends with the process of the tests, whose end closes its input.
        const WATCHED: &str = r#"exec 3<&0
            (read <&3; read _ _ _ parent _ </proc/self/stat; ((parent == $$)) && kill -9 $$) &
            exec "$@""#;
        let log = File::create(self.folder.path(&format!("{node}.log"))).unwrap();
        let mut command = Command::new("bash");
        command.args(["-c", WATCHED, "bash"]).args(java(&format!("kafka.Kafka {node}.properties")));
        command.current_dir(self.folder.path("")).stdin(Stdio::piped()).stdout(log.try_clone().unwrap()).stderr(log);
        assert!(self.nodes[node - 1].lock().unwrap().replace(command.spawn().unwrap()).is_none());
    }

    fn await_node(&self, node: usize) {
        let log = || self.folder.read(&format!("{node}.log"));
        eventually(|| {
            let exit = self.nodes[node - 1].lock().unwrap().as_mut().unwrap().try_wait().unwrap();
            assert_eq!(exit, None, "node {node} has ended:\n{}", log());
            log().contains("Kafka Server started").then_some(()).ok_or_else(log)?;
            let metadata = self.admin.inner().fetch_metadata(None, Duration::from_secs(2));
            let is_listed = metadata.is_ok_and(|all| all.brokers().iter().any(|broker| broker.id() == node as i32));
            is_listed.then_some(()).ok_or_else(log)
        });
    }

    fn make_certificates(&self) {
        const NEW: &str = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        for flags in [
            "-subj /CN=ca -keyout ca.key -out ca.pem",
            "-subj /CN=broker -keyout broker.key -out broker.crt -CA ca.pem -CAkey ca.key \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
        ] {
            self.run(&words(&format!("{NEW} {flags}")));
        }
        self.folder.write("broker.pem", self.folder.read("broker.key") + &self.folder.read("broker.crt"));
    }

    fn run(&self, words: &[String]) {
        let output = Command::new(&words[0]).args(&words[1..]).current_dir(self.folder.path("")).output().unwrap();
        assert!(output.status.success(), "{words:?}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for mut process in self.nodes.iter_mut().filter_map(|node| node.get_mut().ok()?.take()) {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}

fn java(arguments: &str) -> Vec<String> {
    let libs = std::env::var("KAFKA_LIBS").expect("KAFKA_LIBS must name a folder with the jars of Apache Kafka");
    let options = "java -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -cp";
    [words(options), vec![format!("{libs}/*")], words(arguments)].concat()
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}
