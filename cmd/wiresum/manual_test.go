package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiresum/wiresum/internal/testing/must"
)

const repository = "../.."

func readText(path string) string { return string(must.Be(os.ReadFile(path))) }

// manualPages returns the manual, and the notes that stand beside the code.
func manualPages() (pages []string) {
	for _, pattern := range []string{"*.md", "docs/*.md", "*/README.md", "*/*/README.md", "targets/*/*/README.md"} {
		pages = append(pages, must.Be(filepath.Glob(filepath.Join(repository, pattern)))...)
	}
	return pages
}

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	fresh := filepath.Join(t.TempDir(), "commands.md")
	wantExit(t, 0, "manual reference "+fresh)
	if diff := cmp.Diff(readText(repository+"/docs/commands.md"), readText(fresh)); diff != "" {
		t.Errorf("run \"make manual\":\n%s", diff)
	}
}

func TestEachCommandHasAManPage(t *testing.T) {
	t.Chdir(t.TempDir())
	wantExit(t, 0, "manual man .")
	for _, cmd := range commands(rootCommand(&console{})) {
		page := readText(strings.ReplaceAll(cmd.CommandPath(), " ", "-") + ".1")
		for _, flag := range ownFlags(cmd) {
			if !strings.Contains(page, "--"+flag.Name) {
				t.Errorf("the page of %s lacks --%s", cmd.CommandPath(), flag.Name)
			}
		}
	}
}

func TestCompletionOffersWhatTheHelpNames(t *testing.T) {
	wantOutput(t, 0, "__complete compile --target=", "bmv2\nnp5\nxdp\nnative\nfixed\n")
	wantOutput(t, 0, "__complete features --preset=", "standard\npayload\npaper\n")
	for _, cmd := range commands(rootCommand(&console{})) {
		for _, flag := range ownFlags(cmd) {
			complete, ok := cmd.GetFlagCompletionFunc(flag.Name)
			if !ok {
				continue
			}
			values, _ := complete(cmd, nil, "")
			for _, value := range values {
				if !strings.Contains(flag.Usage, value) {
					t.Errorf("%s --%s offers %q, which its help lacks", cmd.CommandPath(), flag.Name, value)
				}
			}
		}
	}
}

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	link        = regexp.MustCompile(`\]\(([^)#\s]*)(?:#([^)\s]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func prose(page string) string { return fencedBlock.ReplaceAllString(readText(page), "") }

// anchors names a page's headings as GitHub does.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(page), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestEveryLinkResolvesAndEveryPageIsLinked(t *testing.T) {
	linked := map[string]bool{filepath.Join(repository, "README.md"): true}
	for _, page := range manualPages() {
		for _, match := range link.FindAllStringSubmatch(prose(page), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), match[1]), match[2]
			if strings.Contains(match[1], "://") {
				continue
			} else if match[1] == "" {
				target = page
			}
			linked[target] = linked[target] || target != page
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(target), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
	for _, page := range must.Be(filepath.Glob(repository + "/docs/*.md")) {
		if !linked[page] {
			t.Errorf("nothing links to %s", page)
		}
	}
}

var commandLine = regexp.MustCompile(`(?m)^(?:[$#] )?(?:sudo )?wiresum ([^#|&>\n]*)`)

func TestTheManualShowsOnlyCommandsAndFlagsThatExist(t *testing.T) {
	for _, page := range manualPages() {
		for _, block := range fencedBlock.FindAllString(readText(page), -1) {
			for _, match := range commandLine.FindAllStringSubmatch(block, -1) {
				cmd, args, err := rootCommand(&console{}).Find(strings.Fields(strings.TrimSuffix(match[1], `\`)))
				if err == nil {
					err = cmd.ParseFlags(args)
				}
				if err != nil {
					t.Errorf("%s: %s: %v", page, match[0], err)
				}
			}
		}
	}
}

func TestTheFiguresOfTheREADMEAreOnTheResultsPage(t *testing.T) {
	_, rest, _ := strings.Cut(readText(repository+"/README.md"), "## What to expect")
	table, _, _ := strings.Cut(rest, "\n## ")
	figure := regexp.MustCompile(`\d+(,\d{3})*\.\d+%?|\d+%`)
	shown, measured := figure.FindAllString(table, -1), figure.FindAllString(readText(repository+"/docs/results.md"), -1)
	if len(shown) == 0 {
		t.Error("the README has no figures")
	}
	for _, f := range shown {
		if !slices.Contains(measured, f) {
			t.Errorf("%s is not among the results", f)
		}
	}
}
