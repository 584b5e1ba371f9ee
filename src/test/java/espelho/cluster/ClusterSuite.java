package espelho.cluster;

import org.junit.platform.suite.api.IncludeClassNamePatterns;
import org.junit.platform.suite.api.SelectPackages;
import org.junit.platform.suite.api.Suite;

/**
 * Runs this package's tests in one JVM, where Failsafe would spread them over all of its own. They
 * then share one session cluster, and no two of them start Flink's processes at the same time.
 */
@Suite
@SelectPackages("espelho.cluster")
@IncludeClassNamePatterns(".*IT")
class ClusterSuite {}
