package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestTheDeploymentExamplesRun runs each example's crawl, with its folders moved.
func TestTheDeploymentExamplesRun(t *testing.T) {
	server := newFakeServer(t, small(t, 1, epoch))
	commandLine := regexp.MustCompile(`crawl,? (--config[^\]\n]*)`)
	for _, example := range []string{"cron/sparkledger", "systemd/sparkledger-crawl.service", "kubernetes/sparkledger.yaml"} {
		text := readFile(t, filepath.Join("../../examples/deploy", example))
		w := newWorkspace(t)
		w.write("sparkledger.toml", "[[cluster]]\nname = 'prod'\nhistory = '"+server.URL+"'")
		w.write("metrics/crawl.prom", "")
		move := strings.NewReplacer("/etc/sparkledger/", "", "/var/lib/sparkledger/", "", ",", "")
		t.Run(example, func(t *testing.T) {
			t.Chdir(w.dir)
			for _, command := range commandLine.FindAllStringSubmatch(text, -1) {
				w.crawl(0, strings.Fields(move.Replace(command[1]))...)
			}
			if cluster := w.records()[smallID(1)].Cluster; cluster != "prod" {
				t.Errorf("the application is in cluster %q", cluster)
			}
		})
	}
}
