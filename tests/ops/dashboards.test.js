// The dashboards, as far as they can be tested without Grafana: their schema, their conventions and their queries.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { ROOT, demo, eventually, folderWith, serve } from "./support.js";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const files = readdirSync(join(ROOT, "dashboards")).filter((name) => name.endsWith(".json"));
const dashboards = files.map((name) => JSON.parse(read(`dashboards/${name}`)));

/** The name under which Grafana's schema has the options of each type of panel. */
const PANEL_SCHEMAS = {
  bargauge: "BarGauge",
  stat: "Stat",
  "state-timeline": "StateTimeline",
  table: "Table",
  timeseries: "TimeSeries",
};

function queries({ panels, annotations }) {
  return [...panels.flatMap((panel) => panel.targets), ...annotations.list].map(({ expr }) => expr);
}

function succeeds(command, args, options) {
  const { status, stdout, stderr } = spawnSync(command, args, { encoding: "utf8", ...options });
  assert.equal(status, 0, stdout + stderr);
}

test("the dashboards fit Grafana's schema", () => {
  const literal = (value) => JSON.stringify(value, null, 1);
  const optionsType = (type) => {
    const file = `${PANEL_SCHEMAS[type].toLowerCase()}/panelcfg/x/${PANEL_SCHEMAS[type]}PanelCfg_types.gen`;
    return `import("@grafana/schema/dist/esm/raw/composable/${file}")`;
  };
  const source = `
    import type { AnnotationQuery, Dashboard } from "@grafana/schema";
    // JSON has the values of enumerations, not their members.
    type Json<T> = T extends string ? \`\${T}\` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;
    // The schema leaves these fields to the data source.
    type PrometheusFields = "expr" | "step" | "tagKeys" | "textFormat" | "titleFormat";
    type Annotation = AnnotationQuery & Record<PrometheusFields, string> & { useValueForTime: boolean };
    type Ours = Omit<Dashboard, "annotations"> & { annotations: { list: Annotation[] } };
    ${dashboards.map((dashboard) => `(${literal(dashboard)}) satisfies Json<Ours>;`).join("\n")}
    ${dashboards
      .flatMap((dashboard) => dashboard.panels)
      .map(({ type, options }) => `(${literal(options)}) satisfies Partial<Json<${optionsType(type)}.Options>>;`)
      .join("\n")}`;
  const cwd = folderWith({ "dashboards.ts": source });
  symlinkSync(join(ROOT, "tests/ops/node_modules"), join(cwd, "node_modules"));
  const flags = "--noEmit --strict --skipLibCheck --target esnext --module preserve".split(" ");
  succeeds("node_modules/.bin/tsc", [...flags, "dashboards.ts"], { cwd });
});

test("the dashboards follow the rules of Grafana's linter", () => {
  for (const dashboard of dashboards) {
    assert.equal(dashboard.editable, false);
    const [source, job, instance] = dashboard.templating.list;
    assert.deepEqual([source.name, job.name, instance.name], ["datasource", "job", "instance"]);
    for (const { multi, allValue, refresh } of [job, instance]) {
      assert.deepEqual([multi, allValue, refresh], [true, ".+", 2]);
    }
    for (const { title, description, fieldConfig, targets, datasource } of dashboard.panels) {
      assert.ok(title && description && fieldConfig.defaults.unit && targets.length, title);
      assert.equal(datasource.uid, "${datasource}", title);
    }
    for (const query of queries(dashboard)) {
      assert.doesNotMatch(query, /(regimed|process)_\w+\b(?!\{job=~"\$job", instance=~"\$instance")/);
      assert.doesNotMatch(query, /(?<!\brate\(|\bincrease\()\b\w+_total\b/);
      assert.doesNotMatch(query, /\brate\([^\[]*\[(?!\$__rate_interval\])/);
    }
  }
});

test("a Prometheus that scrapes the demo answers every query with data", async (t) => {
  const daemon = await demo(t);
  const example = read("config/prometheus/prometheus.yml").replace("127.0.0.1:9753", daemon.address);
  const config = `${example.replace("15s", "1s")}global: { evaluation_interval: 1s }\n`;
  const rules = Object.fromEntries(["alerts.yml", "rules.yml"].map((name) => [name, read(`config/prometheus/${name}`)]));
  const files = { "prometheus.yml": config, ...rules };
  const args = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"];
  const prometheus = await serve(t, "prometheus", args, /msg="Listening on" address=(\S+)\n/, files);

  const ask = async (query) => {
    const now = Date.now() / 1000;
    const values = { job: ".+", instance: ".+", stream: ".+", top: 10, __rate_interval: "1m", __range: "1h", __from: 0 };
    query = query.replace(/\$(\w+)/g, (_, name) => values[name]);
    const body = new URLSearchParams({ query, start: now - 60, end: now, step: 1 });
    return (await fetch(`${prometheus.url}/api/v1/query_range`, { method: "POST", body })).json();
  };
  const variables = dashboards.flatMap(({ templating }) => templating.list.filter(({ type }) => type === "query"));
  const selectors = variables.map(({ query }) => query.replace(/^label_values\((.*), (\w+)\)$/, "count by ($2) ($1)"));
  const alerted = Object.values(rules).join("").match(/(regimed|process)_\w+/g);
  const paged = 'ALERTS{alertname="RegimedAlert", alertstate="firing", severity="page", service="checkout"}';
  for (const query of new Set([...selectors, ...dashboards.flatMap(queries), ...alerted, paged])) {
    await eventually(async () => {
      const { data, error } = await ask(query);
      assert.ok(data?.result.length, `${error ?? "no data"}: ${query}`);
    });
  }

  const metrics = await (await fetch(`${daemon.url}/metrics`)).text();
  succeeds("promtool", ["check", "metrics"], { input: metrics });
  const manual = read("docs/monitoring.md");
  for (const name of metrics.match(/(?<=^# TYPE )regimed_\w+/gm)) {
    assert.ok(manual.includes(`\`${name}\``), `docs/monitoring.md lacks ${name}`);
  }
});
